package codec

import (
	"encoding/binary"
	"strconv"
)

// A numeric's digits travel in groups of four.
const (
	groupDigits = 4
	groupBase   = 10000
)

// The signs of a numeric, which also mark the values that are not numbers.
const (
	signPositive         = 0x0000
	signNegative         = 0x4000
	signNaN              = 0xC000
	signInfinity         = 0xD000
	signNegativeInfinity = 0xF000
)

// numeric is a view of a value in the binary format.
type numeric struct {
	// groups holds two bytes for each, the most significant first.
	groups []byte
	// weight is the power of groupBase by which the first group counts.
	weight int
	sign   uint16
	// scale is the number of digits printed after the point.
	scale int
}

func readNumeric(value []byte) (numeric, error) {
	const headerBytes = 8
	if len(value) < headerBytes || len(value) != headerBytes+2*int(binary.BigEndian.Uint16(value)) {
		return numeric{}, malformed("numeric")
	}
	n := numeric{
		groups: value[headerBytes:],
		weight: int(int16At(value[2:])),
		sign:   binary.BigEndian.Uint16(value[4:]),
		scale:  int(binary.BigEndian.Uint16(value[6:])),
	}
	for i := range n.len() {
		if n.group(i) >= groupBase {
			return numeric{}, malformed("numeric")
		}
	}
	switch n.sign {
	case signPositive, signNegative, signNaN, signInfinity, signNegativeInfinity:
		return n, nil
	}
	return numeric{}, malformed("numeric")
}

func (n *numeric) len() int { return len(n.groups) / 2 }

// group is zero on both sides of the groups that were sent.
func (n *numeric) group(i int) uint64 {
	if i < 0 || i >= n.len() {
		return 0
	}
	return uint64(binary.BigEndian.Uint16(n.groups[2*i:]))
}

func appendNumeric(text []byte, n numeric) []byte {
	switch n.sign {
	case signNaN:
		return append(text, "NaN"...)
	case signInfinity:
		return append(text, "Infinity"...)
	case signNegativeInfinity:
		return append(text, "-Infinity"...)
	case signNegative:
		text = append(text, '-')
	}
	return n.appendFraction(n.appendWhole(text))
}

func (n *numeric) appendWhole(text []byte) []byte {
	if n.weight < 0 {
		return append(text, '0')
	}
	text = strconv.AppendUint(text, n.group(0), 10)
	for i := 1; i <= n.weight; i++ {
		text = appendPadded(text, n.group(i), groupDigits)
	}
	return text
}

func (n *numeric) appendFraction(text []byte) []byte {
	if n.scale == 0 {
		return text
	}
	text = append(text, '.')
	end := len(text) + n.scale
	for i := n.weight + 1; len(text) < end; i++ {
		text = appendPadded(text, n.group(i), groupDigits)
	}
	return text[:end]
}
