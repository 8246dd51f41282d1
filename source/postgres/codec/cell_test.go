package codec_test

import (
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/source/postgres/codec"
)

const (
	textFormat   = int16(pgtype.TextFormatCode)
	binaryFormat = int16(pgtype.BinaryFormatCode)
)

// newDecoder decodes into the column v, which is not the builder's first.
func newDecoder(typ codec.Type, format int16) (*change.Builder, codec.Decoder) {
	b := change.NewBuilder(change.Schema{Columns: []change.Column{
		{Name: "other", Type: change.Type{Kind: change.Int}},
		{Name: "v", Type: typ.Lake()},
	}})
	if format == binaryFormat {
		return b, typ.BinaryDecoder(b, 1)
	}
	return b, typ.TextDecoder(b, 1)
}

func endRow(b *change.Builder) {
	b.Column(0).AppendNull()
	b.EndRow(change.Insert, change.Commit{}, 0)
}

// outcome is what a value became. Kept is empty if nothing was.
type outcome struct{ cell, kept string }

func outcomeAt(t *testing.T, batch change.Batch, row int) outcome {
	t.Helper()
	originals, err := change.OriginalsAt(batch.Columns[len(batch.Columns)-1], row)
	if err != nil {
		t.Fatal(err)
	}
	return outcome{cell: showCell(batch.Columns[1], row), kept: originals["v"]}
}

// showCell prints what a cell stores, so that different cells never print alike.
func showCell(cells arrow.Array, row int) string {
	if cells.IsNull(row) {
		return "null"
	}
	switch cells := cells.(type) {
	case *array.Float32:
		return fmt.Sprintf("%08x", math.Float32bits(cells.Value(row)))
	case *array.Float64:
		return fmt.Sprintf("%016x", math.Float64bits(cells.Value(row)))
	case *array.Decimal128:
		return cells.Value(row).BigInt().String()
	case *array.Date32:
		return fmt.Sprint(int32(cells.Value(row)))
	case *array.Timestamp:
		return fmt.Sprint(int64(cells.Value(row)))
	case *array.Binary:
		return "x" + hex.EncodeToString(cells.Value(row))
	case *array.String:
		return "'" + strings.ReplaceAll(cells.Value(row), "'", "''") + "'"
	case *array.List:
		var elements []string
		for i, end := cells.ValueOffsets(row); i < end; i++ {
			elements = append(elements, showCell(cells.ListValues(), int(i)))
		}
		return "[" + strings.Join(elements, " ") + "]"
	}
	return cells.ValueStr(row)
}

// expectedSQL has the server work out, for its value v, what showCell should
// print, and whether v should be kept.
func expectedSQL(lake change.Type) (cell, kept string) {
	if !lake.List {
		cell, kept = expectedElementSQL(lake)
		return "CASE WHEN v IS NULL THEN 'null' ELSE " + cell + " END", kept
	}
	lake.List = false
	cell, kept = expectedSQL(lake)
	const misshapen = "coalesce(array_ndims(v) > 1 OR array_lower(v, 1) <> 1, false)"
	const elements = " FROM unnest(v) WITH ORDINALITY AS elements (v, n)"
	cell = "(SELECT concat('[', string_agg(" + cell + ", ' ' ORDER BY n), ']')" + elements + ")"
	return "CASE WHEN " + misshapen + " THEN 'null' ELSE " + cell + " END",
		misshapen + " OR EXISTS (SELECT" + elements + " WHERE " + kept + ")"
}

func expectedElementSQL(lake change.Type) (cell, kept string) {
	switch lake.Kind {
	case change.Float:
		return "CASE v WHEN 'NaN' THEN '7fc00000' ELSE encode(float4send(v), 'hex') END", "false"
	case change.Double:
		return "CASE v WHEN 'NaN' THEN '7ff8000000000000' ELSE encode(float8send(v), 'hex') END", "false"
	case change.Decimal:
		return fmt.Sprintf("CASE v WHEN 'NaN' THEN 'null' ELSE trim_scale(v * 1e%d)::text END", lake.Scale), "v = 'NaN'"
	case change.Date:
		return "(CASE v WHEN 'infinity' THEN '9999-12-31' WHEN '-infinity' THEN '0001-01-01' ELSE v END - '1970-01-01')::text",
			"NOT isfinite(v)"
	case change.Timestamp, change.TimestampTZ:
		const micros = "public.micros(CASE v WHEN 'infinity' THEN '9999-12-31 23:59:59.999999' WHEN '-infinity' THEN '0001-01-01' ELSE v END::timestamp)"
		const overflows = micros + " > 9223372036854775807"
		return "CASE WHEN " + overflows + " THEN 'null' ELSE " + micros + "::text END", "(NOT isfinite(v) OR " + overflows + ")"
	case change.Binary:
		return "'x' || encode(v, 'hex')", "false"
	case change.String:
		return "'''' || replace(format('%s', v), '''', '''''') || ''''", "false"
	default:
		return "v::text", "false"
	}
}
