package buffer

import (
	"context"
	"errors"
	"iter"
	"time"
)

// ErrRevoked is a store's word for a session that may no longer write, when it
// cannot tell whether another has taken over.
var ErrRevoked = errors.New("the store revoked this writer, as it does after a long stall")

// Store keeps one log of records for each stream, and one journal of marks.
// It understands neither. All its methods may be called concurrently.
type Store interface {
	// Load reads the journal without disturbing a session.
	Load(ctx context.Context) (Journal, error)
	// Fence stops every earlier session, in any process, from adding to the
	// journal, and then reads it. A store that was lost is made anew.
	Fence(ctx context.Context) (Session, Journal, error)
	// Scan yields the records of a range in order, possibly among those of
	// other epochs. If some are gone it ends early or yields ErrGap.
	Scan(ctx context.Context, r Range) iter.Seq2[Record, error]
	// Starts returns, for each stream, an offset before which nothing is left.
	Starts(ctx context.Context, streams []StreamID) (map[StreamID]int64, error)
	// Trim frees the space of records that are no longer needed.
	Trim(ctx context.Context, t Trim) error
	// Cramped reports whether the store is nearly out of space.
	Cramped() bool
	Close() error
}

// Session is one writer's access to a store. Append, Sync and Journal may
// overlap one another but not themselves; Close may overlap anything.
type Session interface {
	// Resume comes before the first Append. It names the epoch and gives the
	// offset at which each stream's marked records end; the rest may go.
	Resume(ctx context.Context, epoch uint64, ends map[StreamID]int64) error
	// MaxValue is the length of the largest value that Append takes.
	MaxValue() int
	// Append takes ownership of a record. Unless it returns an error it calls
	// stored once, in order within the stream, with the record's offsets.
	Append(ctx context.Context, s StreamID, key, value []byte, stored func(offset, next int64, err error)) error
	// Sync makes durable every record that has been reported stored.
	Sync(ctx context.Context) error
	// Journal adds an entry of any size, atomically and durably. A base entry
	// makes all earlier ones obsolete. After a later Fence it fails with
	// ErrFenced or ErrRevoked.
	Journal(ctx context.Context, entry []byte, base bool) error
	// BaseLife is the age at which a base must be written again, in a store that
	// drops old entries by itself. It is 0 in any other.
	BaseLife() time.Duration
	// Refuses gives the cause and the remedy if there is no place for a stream,
	// or "". It never blocks.
	Refuses(s StreamID) string
	Close()
}

// Journal is a store's record of marks.
type Journal struct {
	// Store changes whenever the store is made anew.
	Store string
	// Start grows when entries are removed from a store that keeps its name.
	Start int64
	// Entries are the latest base and those after it; none if there is no base.
	Entries [][]byte
	// Tails is where each stream's records ended after a Fence, in a store that
	// can free abandoned records only by a Trim.
	Tails map[StreamID]int64
}

// Range is the records of a stream with offsets in [From, To).
type Range struct {
	Stream   StreamID
	Epoch    uint64
	From, To int64
	// Bytes estimates how much the caller will read.
	Bytes int64
}

// Record is a frame, or a piece of one. Its slices are valid until the next
// iteration.
type Record struct {
	Key, Value   []byte
	Offset, Next int64
}

// Trim names the records that may go.
type Trim struct {
	// Store and Epoch say when the offsets were taken. They mean nothing for
	// another store, or for what later epochs wrote.
	Store  string
	Epoch  uint64
	Before map[StreamID]int64
}
