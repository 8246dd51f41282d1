package codec

import (
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/berglift/berglift/change"
)

// Native gives the kind that Iceberg has for t and that Lake does not choose,
// since not every engine reads it.
func (t Type) Native() change.Kind {
	switch t.OID {
	case pgtype.UUIDOID:
		return change.UUID
	case pgtype.TimeOID:
		return change.Time
	}
	return ""
}

// TextDecoders give add the server's text for a value, from either format. The
// first is nil unless t.Binary().
func (t Type) TextDecoders(add func(text []byte)) (binary, text Decoder) {
	text = exact(readVerbatim, add)
	if !t.Binary() {
		return nil, text
	}
	if t.Array {
		return converted(t.printArray, add), text
	}
	return converted(t.element().print, add), text
}
