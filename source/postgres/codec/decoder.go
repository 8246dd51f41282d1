package codec

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/berglift/berglift/change"
)

// Decoder appends exactly one cell for a value that is not NULL, and does not
// retain the value. After an error, the builder's row cannot be completed.
type Decoder func(value []byte) error

var errMalformed = errors.New("malformed value")

// malformed leaves the value out, because errors are logged and the column may
// be confidential.
func malformed(typeName string) error {
	return fmt.Errorf("%w of type %s", errMalformed, typeName)
}

// keeper is given each value that its cell does not hold exactly.
type keeper func(value []byte) error

// BinaryDecoder reads the binary format into a column of b. It is nil unless
// t.Binary().
func (t Type) BinaryDecoder(b *change.Builder, column int) Decoder {
	if !t.Binary() {
		return nil
	}
	if t.Array {
		keep := keepPrinted(b, column, t.printArray)
		return newList(b.Column(column), t.binaryElement, keep).appendBinary
	}
	return t.binaryElement(b.Column(column), keepPrinted(b, column, t.element().print))
}

// TextDecoder reads the text format, as printed under Settings, into a column
// of b.
func (t Type) TextDecoder(b *change.Builder, column int) Decoder {
	keep := keepPrinted(b, column, printVerbatim)
	if t.Array {
		return newList(b.Column(column), t.textElement, keep).textDecoder(t.delimiter())
	}
	return t.textElement(b.Column(column), keep)
}

func keepPrinted(b *change.Builder, column int, toText printer) keeper {
	return func(value []byte) error {
		text, err := toText(nil, value)
		if err != nil {
			return err
		}
		b.KeepOriginal(column, string(text))
		return nil
	}
}

func (t Type) binaryElement(cells array.Builder, keep keeper) Decoder {
	switch cells := cells.(type) {
	case *array.BooleanBuilder:
		return exact(readBool, cells.Append)
	case *array.Int32Builder:
		if t.OID == pgtype.Int2OID {
			return exact(readInt2, cells.Append)
		}
		return exact(readInt4, cells.Append)
	case *array.Int64Builder:
		return exact(readInt8, cells.Append)
	case *array.Float32Builder:
		return exact(readFloat4, cells.Append)
	case *array.Float64Builder:
		return exact(readFloat8, cells.Append)
	case *array.Decimal128Builder:
		return decimals(readDecimal, cells, t.Lake(), keep)
	case *array.Date32Builder:
		return dates(readDate, cells, keep)
	case *array.TimestampBuilder:
		return timestamps(readTimestamp, cells, keep)
	case *array.BinaryBuilder:
		return verbatim(cells)
	}
	return t.binaryString(cells.(*array.StringBuilder).BinaryBuilder)
}

// binaryString spares a copy for the types whose binary format holds their text.
func (t Type) binaryString(cells *array.BinaryBuilder) Decoder {
	switch t.OID {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID, pgtype.JSONOID:
		return verbatim(cells)
	case pgtype.JSONBOID:
		return exact(readJSONB, cells.Append)
	}
	return converted(t.element().print, cells.Append)
}

func (t Type) textElement(cells array.Builder, keep keeper) Decoder {
	switch cells := cells.(type) {
	case *array.BooleanBuilder:
		return exact(parseBool, cells.Append)
	case *array.Int32Builder:
		return exact(parseInt4, cells.Append)
	case *array.Int64Builder:
		return exact(parseInt8, cells.Append)
	case *array.Float32Builder:
		return exact(parseFloat4, cells.Append)
	case *array.Float64Builder:
		return exact(parseFloat8, cells.Append)
	case *array.Decimal128Builder:
		return decimals(parseDecimal, cells, t.Lake(), keep)
	case *array.Date32Builder:
		return dates(parseDate, cells, keep)
	case *array.TimestampBuilder:
		return timestamps(parseTimestamp, cells, keep)
	case *array.BinaryBuilder:
		return converted(parseBytea, cells.Append)
	}
	return verbatim(cells.(*array.StringBuilder).BinaryBuilder)
}

// exact decodes a type all of whose values fit their cell.
func exact[V any](read func([]byte) (V, error), add func(V)) Decoder {
	return func(value []byte) error {
		v, err := read(value)
		if err != nil {
			return err
		}
		add(v)
		return nil
	}
}

func verbatim(cells *array.BinaryBuilder) Decoder {
	return func(value []byte) error {
		cells.Append(value)
		return nil
	}
}

// converted decodes a type whose cell is the bytes that convert appends.
func converted(convert func(cell, value []byte) ([]byte, error), add func([]byte)) Decoder {
	var buffer scratch
	return func(value []byte) error {
		cell, err := convert(buffer, value)
		if err != nil {
			return err
		}
		add(cell)
		buffer.recycle(cell)
		return nil
	}
}

// scratch is an empty buffer that is reused from value to value.
type scratch []byte

// recycle adopts a buffer that has grown, unless it is so large that holding
// it for the life of a column would matter.
func (s *scratch) recycle(grown []byte) {
	const limit = 256 << 10
	if cap(grown) > cap(*s) && cap(grown) <= limit {
		*s = grown[:0]
	}
}
