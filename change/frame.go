package change

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/s2"
)

// frameFormat is the first byte of a frame. The rest is one S2 block that
// holds an Arrow IPC stream of one record: the stored columns, then the
// operations, then the bitmaps of unchanged columns.
const frameFormat = 1

// FrameEncoder packs batches into frames, reusing its scratch space.
type FrameEncoder struct {
	stream bytes.Buffer
	block  []byte
}

// scratchBytes is the most scratch space that an encoder keeps between frames.
const scratchBytes = 8 << 20

// Encode returns a frame that the caller owns.
func (e *FrameEncoder) Encode(batch Batch) ([]byte, error) {
	ops := array.NewData(arrow.PrimitiveTypes.Uint8, batch.Len(),
		[]*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(batch.Ops))}, nil, 0, 0)
	columns := slices.Concat(batch.Columns, []arrow.Array{array.NewUint8Data(ops), batch.unchanged})
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrow.Field{Name: strconv.Itoa(i), Type: column.DataType(), Nullable: true}
	}
	record := array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(batch.Len()))
	defer record.Release()

	e.stream.Reset()
	writer := ipc.NewWriter(&e.stream, ipc.WithSchema(record.Schema()), ipc.WithAllocator(Memory))
	if err := errors.Join(writer.Write(record), writer.Close()); err != nil {
		return nil, fmt.Errorf("encode a frame: %w", err)
	}
	e.block = s2.Encode(e.block[:cap(e.block)], e.stream.Bytes())
	frame := append([]byte{frameFormat}, e.block...)
	if e.stream.Cap() > scratchBytes {
		*e = FrameEncoder{}
	}
	return frame, nil
}

// DecodeFrame unpacks a frame. The batch does not refer to it.
func DecodeFrame(frame []byte) (Batch, error) {
	if len(frame) == 0 || frame[0] != frameFormat {
		return Batch{}, errors.New("the buffer holds a frame in a format that this version of berglift does not know")
	}
	batch, err := decodeBlock(frame[1:])
	if err != nil {
		return Batch{}, fmt.Errorf("decode a frame: %w", err)
	}
	return batch, nil
}

func decodeBlock(block []byte) (Batch, error) {
	size, err := s2.DecodedLen(block)
	if err != nil {
		return Batch{}, err
	}
	stream := Memory.Allocate(size)
	defer Memory.Free(stream)
	if _, err := s2.Decode(stream, block); err != nil {
		return Batch{}, err
	}
	reader, err := ipc.NewReader(bytes.NewReader(stream), ipc.WithAllocator(Memory))
	if err != nil {
		return Batch{}, err
	}
	defer reader.Release()
	record, err := reader.Read()
	if err != nil {
		return Batch{}, err
	}
	columns := slices.Clone(record.Columns())
	stored := len(columns) - 2
	for _, column := range append(columns[:stored:stored], columns[stored+1]) {
		column.Retain()
	}
	return Batch{
		Columns:   columns[:stored:stored],
		Ops:       slices.Clone(arrow.GetData[Op](columns[stored].(*array.Uint8).Uint8Values())),
		unchanged: columns[stored+1].(*array.Binary),
		Bytes:     len(stream),
	}, nil
}
