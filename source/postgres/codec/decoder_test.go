package codec_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/berglift/berglift/source/postgres/codec"
)

func scalarOf(oid uint32) codec.Type { return codec.Type{OID: oid, Modifier: -1} }

func arrayOf(element codec.Type) codec.Type {
	element.Array, element.Delimiter = true, ','
	return element
}

func numericOf(precision, scale int32) codec.Type {
	return codec.Type{OID: pgtype.NumericOID, Modifier: precision<<16 + scale + 4}
}

// sample is one value in both formats, the binary in hexadecimal.
type sample struct {
	typ          codec.Type
	text, binary string
}

func (s sample) in(format int16) []byte {
	if format == textFormat {
		return []byte(s.text)
	}
	value, _ := hex.DecodeString(strings.ReplaceAll(s.binary, " ", ""))
	return value
}

var formats = []int16{textFormat, binaryFormat}

var everyday = []sample{
	{scalarOf(pgtype.BoolOID), "t", "01"},
	{scalarOf(pgtype.Int2OID), "-2", "fffe"},
	{scalarOf(pgtype.Int4OID), "258", "00000102"},
	{scalarOf(pgtype.Int8OID), "-9223372036854775808", "8000000000000000"},
	{scalarOf(pgtype.Float4OID), "1.5", "3fc00000"},
	{scalarOf(pgtype.Float8OID), "-1.7976931348623157e+308", "ffefffffffffffff"},
	{numericOf(9, 2), "-12.50", "0002 0000 4000 0002 000c 1388"},
	{numericOf(38, 2), "100000000000000000000000000000000000.00", "0001 0008 0000 0002 03e8"},
	{scalarOf(pgtype.NumericOID), "12.50", "0002 0000 0000 0002 000c 1388"},
	{scalarOf(pgtype.DateOID), "2000-01-02", "00000001"},
	{scalarOf(pgtype.TimestampOID), "2000-01-01 00:00:01", "00000000000f4240"},
	{scalarOf(pgtype.TimestamptzOID), "2000-01-01 00:00:00.000001+00", "0000000000000001"},
	{scalarOf(pgtype.TimestamptzOID), "2000-01-01 00:53:28+00:53:28", "0000000000000000"},
	{scalarOf(pgtype.TimestamptzOID), "1999-12-31 20:30:00-03:30", "0000000000000000"},
	{scalarOf(pgtype.ByteaOID), `\x00ff`, "00ff"},
	{scalarOf(pgtype.TextOID), "ab", "6162"},
	{codec.Type{OID: 20000, Modifier: -1, Enum: true}, "ab", "6162"},
	{scalarOf(pgtype.JSONBOID), "{}", "01 7b7d"},
	{scalarOf(pgtype.UUIDOID), "00010203-0405-0607-0809-0a0b0c0d0e0f", "000102030405060708090a0b0c0d0e0f"},
	{scalarOf(pgtype.OIDOID), "258", "00000102"},
	{scalarOf(pgtype.TimeOID), "00:00:01", "00000000000f4240"},
	{scalarOf(pgtype.TimetzOID), "00:00:01-01", "00000000000f4240 00000e10"},
	{scalarOf(pgtype.IntervalOID), "1 mon 2 days", "0000000000000000 00000002 00000001"},
	{scalarOf(pgtype.InetOID), "192.0.2.1/24", "02180004 c0000201"},
	{arrayOf(scalarOf(pgtype.Int4OID)), "{7,NULL}", "00000001 00000001 00000017 00000002 00000001 00000004 00000007 ffffffff"},
	{arrayOf(scalarOf(pgtype.TextOID)), `{"a\"",b}`, "00000001 00000000 00000019 00000002 00000001 00000002 6122 00000001 62"},
	// An empty int2vector, cast to an array, keeps its dimension and its bound.
	{arrayOf(scalarOf(pgtype.Int2OID)), "{}", "00000001 00000000 00000015 00000000 00000000"},
}

// unheld values are those that read NULL. A server sends the decimals only for
// a column whose type is no longer the one that the decoder was made for.
var unheld = []sample{
	{numericOf(3, 2), "12.50", "0002 0000 0000 0002 000c 1388"},
	{numericOf(9, 0), "12.50", "0002 0000 0000 0002 000c 1388"},
	{numericOf(9, 2), "0.00000001", "0001 fffe 0000 0008 0001"},
	{numericOf(9, 2), "-Infinity", "0000 0000 f000 0000"},
	{numericOf(38, 0), "2" + strings.Repeat("0", 38), "0001 0009 0000 0000 00c8"},
	{numericOf(38, 0), "1" + strings.Repeat("0", 128), "0001 0020 0000 0000 0001"},
	{arrayOf(scalarOf(pgtype.Float8OID)), "[0:0]={1.5}", "00000001 00000000 000002bd 00000001 00000000 00000008 3ff8000000000000"},
	{arrayOf(scalarOf(pgtype.Float4OID)), "{{1e+10}}", "00000002 00000000 000002bc 00000001 00000001 00000001 00000001 00000004 501502f9"},
}

var malformed = []sample{
	{scalarOf(pgtype.BoolOID), "yes", ""},
	{scalarOf(pgtype.Int4OID), "2147483648", "0000000000000001"},
	{scalarOf(pgtype.Float8OID), "1,5", "3fc00000"},
	{numericOf(9, 2), "1e3", "0001 0000 0000 0000 2710"},
	{numericOf(9, 2), "-", "0002 0000 0000 0000 0001"},
	{numericOf(9, 2), "1.2.3", "0000 0000 1234 0000"},
	{scalarOf(pgtype.DateOID), "02.01.2000", "7ffffffe"},
	{scalarOf(pgtype.DateOID), "1900-02-29", "80000001"},
	{scalarOf(pgtype.TimestampOID), "9999999-01-01 00:00:00", "7ffffffffffffffe"},
	{scalarOf(pgtype.TimestamptzOID), "2000-01-01 00:00:00 UTC", "00"},
	{arrayOf(scalarOf(pgtype.ByteaOID)), "{ab}", "ffffffff 00000000 00000011"},
	{arrayOf(scalarOf(pgtype.TextOID)), `{"a\"}`, "00000001 00000000 00000019 7fffffff 00000001"},
	{arrayOf(scalarOf(pgtype.TextOID)), `{a,}`, "00000001 00000000 00000019 00000001 00000001 00000002 61"},
	{arrayOf(scalarOf(pgtype.TextOID)), `{"a"b}`, "00000001 00000000 00000019 00000001 00000001 00000001 6162"},
}

func decodeOne(t *testing.T, s sample, format int16) outcome {
	t.Helper()
	b, decode := newDecoder(s.typ, format)
	if err := decode(s.in(format)); err != nil {
		t.Fatalf("%s in format %d: %v", s.text, format, err)
	}
	endRow(b)
	return outcomeAt(t, b.Take(), 0)
}

func TestEverydayValuesReadAlikeInBothFormats(t *testing.T) {
	for _, s := range everyday {
		if text, binary := decodeOne(t, s, textFormat), decodeOne(t, s, binaryFormat); text != binary || text.kept != "" {
			t.Errorf("%s reads %q from text and %q from binary", s.text, text, binary)
		}
	}
}

func TestEverydayValuesDoNotAllocate(t *testing.T) {
	for _, s := range everyday {
		for _, format := range formats {
			_, decode := newDecoder(s.typ, format)
			value := s.in(format)
			// The average is rounded down, which hides the builder's doubling.
			if allocations := testing.AllocsPerRun(1000, func() { _ = decode(value) }); allocations > 0 {
				t.Errorf("%s in format %d allocates %v times", s.text, format, allocations)
			}
		}
	}
}

func TestUnheldValuesAreKeptAndNeverRounded(t *testing.T) {
	for _, s := range unheld {
		for _, format := range formats {
			if got, want := decodeOne(t, s, format), (outcome{cell: "null", kept: s.text}); got != want {
				t.Errorf("format %d: got %q, want %q", format, got, want)
			}
		}
	}
}

func TestMalformedValuesAreErrors(t *testing.T) {
	for _, s := range malformed {
		for _, format := range formats {
			if _, decode := newDecoder(s.typ, format); decode(s.in(format)) == nil {
				t.Errorf("%q was accepted as %s", s.in(format), s.typ.Lake())
			}
		}
	}
}

func TestTypeKeepsItsStoredForm(t *testing.T) {
	const stored = `{"oid":20000,"modifier":-1,"enum":true,"array":true,"delimiter":44}`
	var got codec.Type
	want := arrayOf(codec.Type{OID: 20000, Modifier: -1, Enum: true})
	if err := json.Unmarshal([]byte(stored), &got); err != nil || got != want {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
}

func FuzzDecodersAppendOneCellOrFail(f *testing.F) {
	for _, samples := range [][]sample{everyday, unheld, malformed} {
		for _, s := range samples {
			for _, format := range formats {
				value := s.in(format)
				f.Add(value)
				f.Add(value[:len(value)/2])
			}
		}
	}
	types := map[codec.Type]bool{}
	for _, s := range everyday {
		types[s.typ], types[arrayOf(s.typ)] = true, true
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		for typ := range types {
			for _, format := range formats {
				if b, decode := newDecoder(typ, format); decode(value) == nil && b.Column(1).Len() != 1 {
					t.Errorf("%+v in format %d appended %d cells", typ, format, b.Column(1).Len())
				}
			}
		}
	})
}

func BenchmarkDecoders(b *testing.B) {
	const batchRows = 8192
	for _, s := range everyday {
		for _, format := range formats {
			b.Run(fmt.Sprintf("%s/oid=%d/format=%d", s.typ.Lake(), s.typ.OID, format), func(b *testing.B) {
				builder, decode := newDecoder(s.typ, format)
				value, cells := s.in(format), builder.Column(1)
				for rows := 1; b.Loop(); rows++ {
					if err := decode(value); err != nil {
						b.Fatal(err)
					}
					if rows%batchRows == 0 {
						cells.NewArray()
					}
				}
			})
		}
	}
}
