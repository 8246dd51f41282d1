package codec

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berglift/berglift/change"
)

// Literal gives the input text for a cell that is not NULL, to be sent as a
// parameter: it has no SQL quoting. A cell whose original was kept does not
// hold the source's value, so neither does its literal.
func (t Type) Literal(cells arrow.Array, row int) string {
	if t.Array {
		return string(t.listLiteral(cells.(*array.List), row))
	}
	return string(t.elementLiteral(cells, row))
}

func (t Type) listLiteral(cells *array.List, row int) []byte {
	elements := cells.ListValues()
	start, end := cells.ValueOffsets(row)
	text := []byte{'{'}
	for i := int(start); i < int(end); i++ {
		if i > int(start) {
			text = append(text, t.delimiter())
		}
		if elements.IsNull(i) {
			text = append(text, nullText...)
		} else {
			text = appendElement(text, t.elementLiteral(elements, i), t.delimiter())
		}
	}
	return append(text, '}')
}

func (t Type) elementLiteral(cells arrow.Array, row int) []byte {
	switch cells := cells.(type) {
	case *array.Boolean:
		return appendBool(nil, cells.Value(row))
	case *array.Int32:
		return appendInt(nil, cells.Value(row))
	case *array.Int64:
		return appendInt(nil, cells.Value(row))
	case *array.Float32:
		return appendFloat4(nil, cells.Value(row))
	case *array.Float64:
		return appendFloat8(nil, cells.Value(row))
	case *array.Decimal128:
		return decimalLiteral(cells.Value(row).BigInt(), cells.DataType().(*arrow.Decimal128Type).Scale)
	case *array.Date32:
		return appendDate(nil, int32(cells.Value(row))-epochDays)
	case *array.Timestamp:
		micros := int64(cells.Value(row)) - epochMicros
		if t.element().kind == change.TimestampTZ {
			return appendTimestampTZ(nil, micros)
		}
		return appendTimestamp(nil, micros)
	case *array.Binary:
		return appendBytea(nil, cells.Value(row))
	}
	return []byte(cells.(*array.String).Value(row))
}

func decimalLiteral(digits *big.Int, scale int32) []byte {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return []byte(new(big.Rat).SetFrac(digits, unit).FloatString(int(scale)))
}
