package postgres

import (
	"errors"
	"fmt"

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/mapping"
	"github.com/berglift/berglift/source/postgres/codec"
)

// rowDecoder appends one table's values to a builder, for the log and for
// ranges alike.
type rowDecoder struct {
	schema       change.Schema
	builder      *change.Builder
	binary, text []codec.Decoder
	isKey        []bool
}

func newRowDecoder(schema change.Schema, d definition, builder *change.Builder, key mapping.Key) *rowDecoder {
	r := &rowDecoder{schema: schema, builder: builder, isKey: make([]bool, len(d.Columns))}
	for i, column := range d.Columns {
		var binary, text codec.Decoder
		if add := mapping.NewAppender(builder, i, schema.Columns[i], key); add != nil {
			binary, text = column.Codec.TextDecoders(add)
		} else if !column.Unread {
			binary, text = column.Codec.BinaryDecoder(builder, i), column.Codec.TextDecoder(builder, i)
		}
		r.binary, r.text = append(r.binary, binary), append(r.text, text)
	}
	for _, column := range schema.Key {
		r.isKey[column] = true
	}
	return r
}

func (r *rowDecoder) append(column int, v value) (err error) {
	switch {
	case v.form == binaryValue && r.binary[column] != nil:
		err = r.binary[column](v.data)
	case v.form == textValue:
		err = r.text[column](v.data)
	case v.form == binaryValue:
		err = errors.New("it came in binary, which cannot be read for its type")
	case r.isKey[column]:
		err = errors.New("it is part of the key, and came without a value")
	case v.form == unchangedValue:
		r.builder.AppendUnchanged(column)
	case r.schema.Columns[column].Required:
		err = errors.New("it is NULL, although the column was NOT NULL")
	default:
		r.builder.Column(column).AppendNull()
	}
	if err != nil {
		return fmt.Errorf("cannot read column %q: %w", r.schema.Columns[column].SourceName(), err)
	}
	return nil
}
