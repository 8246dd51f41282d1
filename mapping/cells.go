package mapping

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/google/uuid"

	"github.com/berglift/berglift/change"
)

// Appender adds one cell for a value that is not NULL, given its canonical
// text, which it does not retain.
type Appender func(text []byte)

// NewAppender serves a column of b that is hashed or converted. For any other
// it returns nil.
func NewAppender(b *change.Builder, index int, column change.Column, key Key) Appender {
	if column.Mask == change.MaskHash {
		cells, hash := b.Column(index).(*array.StringBuilder).BinaryBuilder, key.hasher()
		return func(text []byte) { cells.Append(hash(text)) }
	}
	if !column.Converted {
		return nil
	}
	switch cells := b.Column(index).(type) {
	case *array.FixedSizeBinaryBuilder:
		return fitting(b, index, parseUUID, func(id uuid.UUID) { cells.Append(id[:]) })
	case *array.Time64Builder:
		return fitting(b, index, parseTime, cells.Append)
	case *array.BooleanBuilder:
		return fitting(b, index, parseBoolean, cells.Append)
	case *array.Decimal128Builder:
		return fitting(b, index, func(text []byte) (decimal128.Num, bool) { return parseDecimal(text, column.Type) }, cells.Append)
	}
	return b.Column(index).(*array.StringBuilder).BinaryBuilder.Append
}

// fitting keeps the text of a value that does not fit, which then reads NULL.
func fitting[V uuid.UUID | arrow.Time64 | bool | decimal128.Num](b *change.Builder, index int, parse func([]byte) (V, bool), add func(V)) Appender {
	return func(text []byte) {
		if value, fits := parse(text); fits {
			add(value)
			return
		}
		b.Column(index).AppendNull()
		b.KeepOriginal(index, string(text))
	}
}

// KeyText gives a text that the source reads as the value behind a converted
// cell of a key.
func KeyText(cells arrow.Array, row int) string {
	switch cells := cells.(type) {
	case *array.FixedSizeBinary:
		return uuid.UUID(cells.Value(row)).String()
	case *array.Time64:
		return cells.Value(row).FormattedString(arrow.Microsecond)
	case *array.Decimal128:
		// An integer column would refuse 1.00.
		text := cells.Value(row).ToString(cells.DataType().(*arrow.Decimal128Type).Scale)
		if strings.Contains(text, ".") {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
		return text
	}
	return strings.Clone(cells.(*array.String).Value(row))
}
