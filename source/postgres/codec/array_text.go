package codec

import "bytes"

// nullText is a NULL element, unless it is in quotes.
const nullText = "NULL"

// textArray walks through the elements of a one-dimensional array's text.
type textArray struct {
	delimiter byte
	// rest is what remains between the braces.
	rest      []byte
	more      bool
	unescaped scratch
}

func (l *list) textDecoder(delimiter byte) Decoder {
	a := &textArray{delimiter: delimiter}
	return func(text []byte) error {
		err := l.appendText(a, text)
		a.rest = nil
		return err
	}
}

func (l *list) appendText(a *textArray, text []byte) error {
	if len(text) < 2 || text[0] != '{' && text[0] != '[' || text[len(text)-1] != '}' {
		return malformed("array")
	}
	// Bounds are printed only if one is not 1, and an element that starts with
	// a brace is in quotes.
	if text[0] == '[' || text[1] == '{' {
		return l.appendMisshapen(text)
	}
	l.begin()
	for a.rest, a.more = text[1:len(text)-1], len(text) > 2; a.more; {
		element, null, err := a.next()
		if err != nil {
			return err
		}
		if err := l.add(element, null); err != nil {
			return err
		}
	}
	return l.end(text)
}

// next gives an element that is valid until the following call.
func (a *textArray) next() (element []byte, null bool, err error) {
	if len(a.rest) > 0 && a.rest[0] == '"' {
		element, err = a.nextQuoted()
		return element, false, err
	}
	element, a.rest, a.more = bytes.Cut(a.rest, []byte{a.delimiter})
	if len(element) == 0 {
		return nil, false, malformed("array")
	}
	return element, string(element) == nullText, nil
}

func (a *textArray) nextQuoted() ([]byte, error) {
	element, rest := []byte(a.unescaped), a.rest
	start := 1
	for i := start; i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			element = append(element, rest[start:i]...)
			i++
			start = i
		case '"':
			element = append(element, rest[start:i]...)
			a.unescaped.recycle(element)
			a.rest, a.more = bytes.CutPrefix(rest[i+1:], []byte{a.delimiter})
			if !a.more && len(a.rest) > 0 {
				return nil, malformed("array")
			}
			return element, nil
		}
	}
	return nil, malformed("array")
}

// appendElement quotes an element exactly when the server does.
func appendElement(text, element []byte, delimiter byte) []byte {
	if !needsQuotes(element, delimiter) {
		return append(text, element...)
	}
	text = append(text, '"')
	for _, c := range element {
		if c == '"' || c == '\\' {
			text = append(text, '\\')
		}
		text = append(text, c)
	}
	return append(text, '"')
}

func needsQuotes(element []byte, delimiter byte) bool {
	return len(element) == 0 ||
		bytes.EqualFold(element, []byte(nullText)) ||
		bytes.IndexByte(element, delimiter) >= 0 ||
		bytes.ContainsAny(element, "\"\\{} \t\n\v\f\r")
}
