package buffer

import (
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	headerVersion = 1
	headerSize    = 1 + 7*8
)

var errVersion = errors.New("run the version of berglift that wrote it, or a later one")

// header is the key of a record: which piece of which frame its value is.
type header struct {
	epoch uint64
	// before is the place before the frame, without its offset.
	before  Cursor
	changes int64
	// size is the length of the frame's payload, and at is this piece's place in it.
	size, at int64
}

func (h header) encode() []byte {
	key := append(make([]byte, 0, headerSize), headerVersion)
	key = binary.BigEndian.AppendUint64(key, h.epoch)
	key = binary.BigEndian.AppendUint64(key, h.before.Seq)
	for _, n := range [...]int64{h.before.Changes, h.before.Bytes, h.changes, h.size, h.at} {
		key = binary.BigEndian.AppendUint64(key, uint64(n))
	}
	return key
}

func decodeHeader(key []byte) (header, error) {
	if len(key) > 0 && key[0] != headerVersion {
		return header{}, fmt.Errorf("a frame has unknown format %d: %w", key[0], errVersion)
	}
	if len(key) != headerSize {
		return header{}, fmt.Errorf("%w: a frame's header is %d bytes long", ErrGap, len(key))
	}
	field := func(i int) int64 { return int64(binary.BigEndian.Uint64(key[1+8*i:])) }
	return header{
		epoch:   uint64(field(0)),
		before:  Cursor{Seq: uint64(field(1)), Changes: field(2), Bytes: field(3)},
		changes: field(4),
		size:    field(5),
		at:      field(6),
	}, nil
}

// after is the place after the frame, without its offset.
func (h header) after() Cursor {
	return Cursor{Seq: h.before.Seq + 1, Changes: h.before.Changes + h.changes, Bytes: h.before.Bytes + h.size}
}
