package change

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// frameFormat is the first byte of a frame. The rest is a block of the stored
// columns, then the operations, then the bitmaps of unchanged columns.
const frameFormat = 1

// FrameEncoder packs batches into frames, reusing its scratch space.
type FrameEncoder struct{ blocks BlockEncoder }

// Encode returns a frame that the caller owns.
func (e *FrameEncoder) Encode(batch Batch) ([]byte, error) {
	ops := array.NewData(arrow.PrimitiveTypes.Uint8, batch.Len(),
		[]*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(batch.Ops))}, nil, 0, 0)
	block, err := e.blocks.Encode(append(slices.Clip(batch.Columns), array.NewUint8Data(ops), batch.unchanged))
	if err != nil {
		return nil, fmt.Errorf("encode a frame: %w", err)
	}
	return append([]byte{frameFormat}, block...), nil
}

// DecodeFrame unpacks a frame. The batch does not refer to it.
func DecodeFrame(frame []byte) (Batch, error) {
	if len(frame) == 0 || frame[0] != frameFormat {
		return Batch{}, errors.New("the buffer holds a frame in a format that this version of berglift does not know")
	}
	columns, size, err := DecodeBlock(frame[1:])
	if err != nil {
		return Batch{}, fmt.Errorf("decode a frame: %w", err)
	}
	stored := len(columns) - 2
	defer columns[stored].Release()
	return Batch{
		Columns:   columns[:stored:stored],
		Ops:       slices.Clone(arrow.GetData[Op](columns[stored].(*array.Uint8).Uint8Values())),
		unchanged: columns[stored+1].(*array.Binary),
		Bytes:     size,
	}, nil
}
