package change

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/klauspost/compress/s2"
)

// BlockEncoder packs columns into blocks: an Arrow IPC stream of one record,
// compressed with S2.
type BlockEncoder struct {
	stream bytes.Buffer
	block  []byte
}

// scratchBytes is the most scratch space that an encoder keeps between blocks.
const scratchBytes = 8 << 20

// Encode returns a block that is valid until the next call.
func (e *BlockEncoder) Encode(columns []arrow.Array) ([]byte, error) {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = arrow.Field{Name: strconv.Itoa(i), Type: column.DataType(), Nullable: true}
	}
	record := array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(columns[0].Len()))
	defer record.Release()

	e.stream.Reset()
	writer := ipc.NewWriter(&e.stream, ipc.WithSchema(record.Schema()), ipc.WithAllocator(Memory))
	if err := errors.Join(writer.Write(record), writer.Close()); err != nil {
		return nil, err
	}
	block := s2.Encode(e.block[:cap(e.block)], e.stream.Bytes())
	if e.block = block; e.stream.Cap() > scratchBytes {
		*e = BlockEncoder{}
	}
	return block, nil
}

// DecodeBlock returns columns that do not refer to block, and their size.
func DecodeBlock(block []byte) (columns []arrow.Array, size int, err error) {
	if size, err = s2.DecodedLen(block); err != nil {
		return nil, 0, err
	}
	stream := Memory.Allocate(size)
	defer Memory.Free(stream)
	if _, err := s2.Decode(stream, block); err != nil {
		return nil, 0, err
	}
	reader, err := ipc.NewReader(bytes.NewReader(stream), ipc.WithAllocator(Memory))
	if err != nil {
		return nil, 0, err
	}
	defer reader.Release()
	record, err := reader.Read()
	if err != nil {
		return nil, 0, err
	}
	columns = slices.Clone(record.Columns())
	for _, column := range columns {
		column.Retain()
	}
	return columns, size, nil
}
