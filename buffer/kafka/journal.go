package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/berglift/berglift/buffer"
)

// A journal entry is the values of one transaction's records. Their key is a
// version, a byte that is 1 for a base, and the piece's index and the number of
// pieces in four bytes each.
const (
	keyVersion = 1
	keySize    = 10
	// undecidedTime is how long Load waits for an open transaction. One that
	// has committed is soon visible; a dead writer's stays open until a Fence.
	undecidedTime = 2 * time.Second
	// firstWindow is how many offsets before the end the search for a base begins.
	firstWindow = 4096
	// voidEntry is a base that makes the journal empty. No mark starts like it.
	voidEntry = "\x00"
)

var errUndecided = errors.New("a transaction on the marks topic is still open")

// Load implements buffer.Store.
func (s *Store) Load(ctx context.Context) (buffer.Journal, error) {
	return s.load(ctx, *s.known.Load(), time.Now().Add(undecidedTime))
}

// load waits for open transactions until the deadline, or for good if it is zero.
func (s *Store) load(ctx context.Context, t topics, deadline time.Time) (buffer.Journal, error) {
	for trimmed := 0; ; trimmed++ {
		journal, err := s.readJournal(ctx, t, deadline)
		// A running writer may trim the marks while they are being read.
		if !errors.Is(err, buffer.ErrGap) {
			return journal, err
		}
		if trimmed == 5 {
			return journal, fmt.Errorf("cannot read the marks (%s): if this lasts, delete Kafka topic %s and run `berglift teardown --execute`, and the tables reload at the next start", err.Error(), t.marks.name)
		}
	}
}

func (s *Store) readJournal(ctx context.Context, t topics, deadline time.Time) (buffer.Journal, error) {
	start, err := s.listOffsets(ctx, t.marks.name, earliest, 0)
	if err != nil {
		return buffer.Journal{}, err
	}
	end, err := s.listOffsets(ctx, t.marks.name, latest, 0)
	if err != nil {
		return buffer.Journal{}, err
	}
	// A topic that is left to its retention holds days of obsolete marks.
	for window := int64(firstWindow); ; window *= 8 {
		from := max(start[0], end[0]-window)
		// Giving up before the base would pass a trimmed journal off as lost.
		entries, err := s.readMarks(ctx, t.marks, from, end[0], deadline, from > start[0] || from == 0)
		if err != nil {
			return buffer.Journal{}, err
		}
		if len(entries.whole) > 0 && string(entries.whole[0]) == voidEntry {
			return buffer.Journal{Store: t.id(), Start: entries.base + 1}, nil
		}
		if len(entries.whole) > 0 || from == start[0] {
			return buffer.Journal{Store: t.id(), Start: start[0], Entries: entries.whole}, nil
		}
	}
}

// readMarks stops at a transaction that is still open at the deadline, but
// before it has a base only if mayBeEmpty.
func (s *Store) readMarks(ctx context.Context, marks topic, from, to int64, deadline time.Time, mayBeEmpty bool) (entries joiner, err error) {
	for q := (query{topic: marks, offset: from, bytes: maxFetch, committed: true}); q.offset < to; {
		mayGiveUp := !deadline.IsZero() && (len(entries.whole) > 0 || mayBeEmpty)
		p, err := retry(ctx, 2*transactionTimeout, func() (page, error) {
			p, err := s.fetch(ctx, &q)
			if err == nil && p.next == q.offset && (!mayGiveUp || time.Now().Before(deadline)) {
				err = errUndecided
			}
			return p, err
		})
		if err == nil {
			err = entries.add(p.records)
		}
		if err != nil || p.next == q.offset {
			return entries, err
		}
		q.offset = p.next
	}
	return entries, nil
}

// joiner rebuilds the entries from the latest base on.
type joiner struct {
	whole [][]byte
	// base is the offset of the base's last piece.
	base int64
	// partial is the first pieces of an entry.
	partial []byte
	pieces  uint32
}

func (j *joiner) add(records []*kgo.Record) error {
	for _, record := range records {
		key := record.Key
		if len(key) != keySize || key[0] != keyVersion {
			return fmt.Errorf("%w: the record at offset %d of the marks topic has an unknown format: run the version of berglift that wrote it, or a later one", ErrUnusable, record.Offset)
		}
		base, index, count := key[1] == 1, binary.BigEndian.Uint32(key[2:]), binary.BigEndian.Uint32(key[6:])
		if index == 0 {
			j.partial, j.pieces = nil, 0
		}
		if index != j.pieces {
			// The entry's first pieces have been trimmed.
			continue
		}
		j.partial = append(j.partial, record.Value...)
		if j.pieces++; j.pieces < count {
			continue
		}
		if base {
			j.whole, j.base = [][]byte{j.partial}, record.Offset
		} else if len(j.whole) > 0 {
			j.whole = append(j.whole, j.partial)
		}
		j.partial, j.pieces = nil, 0
	}
	return nil
}

func split(entry []byte, base bool, size int) []*kgo.Record {
	pieces := slices.Collect(slices.Chunk(entry, size))
	records := make([]*kgo.Record, len(pieces))
	for i, piece := range pieces {
		key := []byte{keyVersion, 0}
		if base {
			key[1] = 1
		}
		key = binary.BigEndian.AppendUint32(key, uint32(i))
		key = binary.BigEndian.AppendUint32(key, uint32(len(pieces)))
		records[i] = &kgo.Record{Key: key, Value: piece}
	}
	return records
}

// Journal implements buffer.Session.
func (s *session) Journal(ctx context.Context, entry []byte, base bool) error {
	// Only closing the client gives up on a record that is in flight.
	defer context.AfterFunc(ctx, s.marks.close)()
	records := split(entry, base, s.marks.maxValue)
	err := s.marks.BeginTransaction()
	if err == nil {
		err = s.marks.ProduceSync(ctx, records...).FirstErr()
	}
	if err == nil {
		err = s.marks.EndTransaction(ctx, kgo.TryCommit)
	}
	switch {
	case err == nil && base:
		s.trimMarks(records[0].Offset)
		return nil
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case isRevocation(err):
		return fmt.Errorf("%w: %w", buffer.ErrRevoked, err)
	}
	return fmt.Errorf("write to Kafka topic %s: %w", s.topics.marks.name, s.blame(err))
}

func isRevocation(err error) bool {
	return isAny(err, kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidProducerIDMapping,
		kerr.InvalidTxnState, kerr.TransactionAbortable, kerr.OperationNotAttempted)
}
