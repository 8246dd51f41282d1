package codec

import "fmt"

// binaryArray walks through a value in the binary format.
type binaryArray struct {
	// dimensions holds a length and a lower bound for each, the outermost first.
	// It is empty for an array without elements.
	dimensions []byte
	count      int
	// rest holds the unread elements, each after its length.
	rest []byte
}

const (
	dimensionBytes = 8
	lengthBytes    = 4
)

func readArray(value []byte) (binaryArray, error) {
	// The header is the rank, a flag for NULLs, and the element's type, which
	// may be a domain and so is of no use.
	const headerBytes, maxRank = 12, 6
	if len(value) < headerBytes {
		return binaryArray{}, malformed("array")
	}
	rank, body := int(int32At(value)), value[headerBytes:]
	if rank < 0 || rank > maxRank || len(body) < rank*dimensionBytes {
		return binaryArray{}, malformed("array")
	}
	a := binaryArray{dimensions: body[:rank*dimensionBytes], count: min(rank, 1), rest: body[rank*dimensionBytes:]}
	for dimension := range rank {
		count := int64(a.count) * int64(a.length(dimension))
		if count < 0 || count > int64(len(a.rest)/lengthBytes) {
			return binaryArray{}, malformed("array")
		}
		a.count = int(count)
	}
	if a.count == 0 {
		a.dimensions = nil
	}
	return a, nil
}

func (a *binaryArray) rank() int { return len(a.dimensions) / dimensionBytes }

func (a *binaryArray) length(dimension int) int {
	return int(int32At(a.dimensions[dimension*dimensionBytes:]))
}

func (a *binaryArray) lowerBound(dimension int) int {
	return int(int32At(a.dimensions[dimension*dimensionBytes+lengthBytes:]))
}

func (a *binaryArray) numberedFromOne() bool {
	for dimension := range a.rank() {
		if a.lowerBound(dimension) != 1 {
			return false
		}
	}
	return true
}

func (a *binaryArray) next() (element []byte, null bool, err error) {
	if len(a.rest) < lengthBytes {
		return nil, false, malformed("array")
	}
	length, rest := int(int32At(a.rest)), a.rest[lengthBytes:]
	if length < -1 || length > len(rest) {
		return nil, false, malformed("array")
	}
	end := max(length, 0)
	a.rest = rest[end:]
	return rest[:end], length == -1, nil
}

func (a *binaryArray) finish() error {
	if len(a.rest) > 0 {
		return malformed("array")
	}
	return nil
}

func (l *list) appendBinary(value []byte) error {
	a, err := readArray(value)
	if err != nil {
		return err
	}
	if a.rank() > 1 || !a.numberedFromOne() {
		return l.appendMisshapen(value)
	}
	l.begin()
	for range a.count {
		element, null, err := a.next()
		if err != nil {
			return err
		}
		if err := l.add(element, null); err != nil {
			return err
		}
	}
	if err := a.finish(); err != nil {
		return err
	}
	return l.end(value)
}

func (t Type) printArray(text, value []byte) ([]byte, error) {
	a, err := readArray(value)
	if err != nil {
		return nil, err
	}
	if a.count == 0 {
		return append(text, "{}"...), a.finish()
	}
	if !a.numberedFromOne() {
		for dimension := range a.rank() {
			lower := a.lowerBound(dimension)
			text = fmt.Appendf(text, "[%d:%d]", lower, lower+a.length(dimension)-1)
		}
		text = append(text, '=')
	}
	p := arrayPrinter{array: a, element: t.element().print, delimiter: t.delimiter(), text: text}
	if err := p.printDimension(0); err != nil {
		return nil, err
	}
	return p.text, p.array.finish()
}

// arrayPrinter appends the elements of an array, in their braces, to text.
type arrayPrinter struct {
	array     binaryArray
	element   printer
	delimiter byte
	text      []byte
	unquoted  []byte
}

func (p *arrayPrinter) printDimension(dimension int) error {
	if dimension == p.array.rank() {
		return p.printElement()
	}
	p.text = append(p.text, '{')
	for i := range p.array.length(dimension) {
		if i > 0 {
			p.text = append(p.text, p.delimiter)
		}
		if err := p.printDimension(dimension + 1); err != nil {
			return err
		}
	}
	p.text = append(p.text, '}')
	return nil
}

func (p *arrayPrinter) printElement() error {
	element, null, err := p.array.next()
	if err != nil {
		return err
	}
	if null {
		p.text = append(p.text, nullText...)
		return nil
	}
	if p.unquoted, err = p.element(p.unquoted[:0], element); err != nil {
		return err
	}
	p.text = appendElement(p.text, p.unquoted, p.delimiter)
	return nil
}
