package codec

import "github.com/apache/arrow-go/v18/arrow/array"

// list makes cells from arrays. A list has one dimension, numbered from one;
// any other array reads NULL.
type list struct {
	cells    *array.ListBuilder
	elements array.Builder
	element  Decoder
	keep     keeper
	// inexact is set once an element of the current array is not held exactly.
	inexact bool
}

func newList(cells array.Builder, element func(array.Builder, keeper) Decoder, keep keeper) *list {
	l := &list{cells: cells.(*array.ListBuilder), keep: keep}
	l.elements = l.cells.ValueBuilder()
	l.element = element(l.elements, func([]byte) error {
		l.inexact = true
		return nil
	})
	return l
}

func (l *list) begin() {
	l.cells.Append(true)
	l.inexact = false
}

func (l *list) add(element []byte, null bool) error {
	if null {
		l.elements.AppendNull()
		return nil
	}
	return l.element(element)
}

// end keeps the whole array if any element needs keeping.
func (l *list) end(value []byte) error {
	if l.inexact {
		return l.keep(value)
	}
	return nil
}

func (l *list) appendMisshapen(value []byte) error {
	l.cells.AppendNull()
	return l.keep(value)
}
