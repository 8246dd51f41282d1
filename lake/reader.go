package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/berglift/berglift/change"
)

// readBytes is about how much of a file Read decodes at a time.
const readBytes = 4 << 20

// Rows is a run of a data file's rows, deleted ones included.
type Rows struct {
	// First is the position of the first row.
	First   uint32
	Columns []arrow.Array
}

// End is the position after the last row.
func (r Rows) End() uint32 { return r.First + uint32(r.Columns[0].Len()) }

// Scan is what Read takes from a file.
type Scan struct {
	// Columns are indexes into change.Schema.Stored.
	Columns []int
	// Wanted reports whether any row from first up to end is needed. It is
	// asked as the read goes along. Nil wants all.
	Wanted func(first, end uint32) bool
	// Visit receives the rows, in order. It may keep them.
	Visit func(Rows) error
}

// Read reads parts of a data file.
func (b *Branch) Read(ctx context.Context, file *File, scan Scan) error {
	if scan.Wanted == nil {
		scan.Wanted = func(uint32, uint32) bool { return true }
	}
	source, err := b.table.files.Open(file.Path)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	properties := parquet.NewReaderProperties(change.Memory)
	properties.BufferedStreamEnabled = true
	// A page holds whole values, so only the format bounds its size.
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = math.MaxInt32, math.MaxInt32
	reader, err := parquetfile.NewParquetReader(source, parquetfile.WithReadProps(properties))
	if err == nil {
		err = b.readGroups(ctx, reader, scan)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", file.Path, err)
	}
	return nil
}

func (b *Branch) readGroups(ctx context.Context, reader *parquetfile.Reader, scan Scan) error {
	leaves, err := b.leaves(reader, scan.Columns)
	if err != nil {
		return err
	}
	var first uint32
	for group := range reader.NumRowGroups() {
		end := first + uint32(reader.MetaData().RowGroup(group).NumRows())
		if scan.Wanted(first, end) {
			if err := readGroup(ctx, reader, group, leaves, first, scan); err != nil {
				return err
			}
		}
		first = end
	}
	return nil
}

// leaves finds columns in a file by field id. Every column has one leaf.
func (b *Branch) leaves(reader *parquetfile.Reader, columns []int) ([]int, error) {
	schema := reader.MetaData().Schema
	byID := map[int]int{}
	for leaf := range schema.NumColumns() {
		byID[int(schema.ColumnRoot(leaf).FieldID())] = leaf
	}
	leaves := make([]int, len(columns))
	for i, column := range columns {
		field := b.schema.Field(column)
		leaf, ok := byID[field.ID]
		if !ok {
			return nil, fmt.Errorf("column %q is missing", field.Name)
		}
		leaves[i] = leaf
	}
	return leaves, nil
}

func readGroup(ctx context.Context, reader *parquetfile.Reader, group int, leaves []int, first uint32, scan Scan) error {
	metadata := reader.MetaData().RowGroup(group)
	end := first + uint32(metadata.NumRows())
	step := min(metadata.NumRows(), 1+metadata.NumRows()*readBytes/max(metadata.TotalByteSize(), 1))
	arrowReader, err := pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{BatchSize: step}, change.Memory)
	if err != nil {
		return err
	}
	records, err := arrowReader.GetRecordReader(ctx, leaves, []int{group})
	if err != nil {
		return err
	}
	defer records.Release()
	for first < end && scan.Wanted(first, end) {
		record, err := records.Read()
		if err != nil {
			return errors.Join(io.ErrUnexpectedEOF, err)
		}
		record.Retain() // the next Read would empty it
		rows := Rows{First: first, Columns: record.Columns()}
		if err := errors.Join(ctx.Err(), scan.Visit(rows)); err != nil {
			return err
		}
		first = rows.End()
	}
	return nil
}
