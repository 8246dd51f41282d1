package codec

import (
	"bytes"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/berglift/berglift/change"
)

const (
	maxPrecision = 38
	// wordDigits is the number of decimal digits that always fit 64 bits.
	wordDigits = 19
)

// numericLake maps numeric(p,s). Postgres lets s be negative or exceed p, and
// Iceberg does not, so those get the narrowest decimal with the same values.
func numericLake(modifier int32) change.Type {
	// Past this offset, a modifier has p in its upper half and s in its lowest
	// eleven bits, signed.
	const offset, aboveScale = 4, 32 - 11
	if modifier < offset {
		return change.Type{Kind: change.String}
	}
	precision := int((modifier - offset) >> 16)
	scale := int((modifier - offset) << aboveScale >> aboveScale)
	precision, scale = max(precision, precision-scale, scale), max(scale, 0)
	if precision > maxPrecision {
		return change.Type{Kind: change.String}
	}
	return change.Type{Kind: change.Decimal, Precision: precision, Scale: scale}
}

// unscaled is a number times ten to its column's scale.
type unscaled struct {
	high, low uint64
	negative  bool
	// lost is set for a value that is not a number, overflows 128 bits, or has
	// digits beyond the scale.
	lost bool
}

// push writes count more digits, at most wordDigits, to the right of u.
func (u *unscaled) push(digits uint64, count int) {
	factor := powersOfTen[count]
	overflow, high := bits.Mul64(u.high, factor)
	middle, low := bits.Mul64(u.low, factor)
	low, carry := bits.Add64(low, digits, 0)
	high, carry = bits.Add64(high, middle, carry)
	u.high, u.low = high, low
	if overflow|carry != 0 {
		u.lost = true
	}
}

func (u *unscaled) pushZeros(count int) {
	for ; count > 0; count -= wordDigits {
		u.push(0, min(count, wordDigits))
	}
}

// pushText reports whether text is all digits.
func (u *unscaled) pushText(text []byte) bool {
	for len(text) > 0 {
		count := min(len(text), wordDigits)
		var digits uint64
		for _, c := range text[:count] {
			if c-'0' > 9 {
				return false
			}
			digits = digits*10 + uint64(c-'0')
		}
		u.push(digits, count)
		text = text[count:]
	}
	return true
}

func readDecimal(value []byte, scale int) (unscaled, error) {
	n, err := readNumeric(value)
	if err != nil {
		return unscaled{}, err
	}
	u := unscaled{negative: n.sign == signNegative, lost: n.sign != signPositive && n.sign != signNegative}
	wanted := groupDigits*(n.weight+1) + scale
	for i := range n.len() {
		group, count := n.group(i), min(max(wanted, 0), groupDigits)
		if count < groupDigits {
			beyond := powersOfTen[groupDigits-count]
			u.lost = u.lost || group%beyond != 0
			group /= beyond
		}
		u.push(group, count)
		wanted -= groupDigits
	}
	u.pushZeros(wanted)
	return u, nil
}

func parseDecimal(text []byte, scale int) (unscaled, error) {
	switch string(text) {
	case "NaN", "Infinity", "-Infinity":
		return unscaled{lost: true}, nil
	}
	var u unscaled
	text, u.negative = bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	for len(fraction) > scale && fraction[len(fraction)-1] == '0' {
		fraction = fraction[:len(fraction)-1]
	}
	if len(whole) == 0 || !u.pushText(whole) || !u.pushText(fraction) {
		return unscaled{}, malformed("numeric")
	}
	u.lost = u.lost || len(fraction) > scale
	u.pushZeros(scale - len(fraction))
	return u, nil
}

// decimals never rounds: what the column cannot hold reads NULL.
func decimals(read func([]byte, int) (unscaled, error), cells *array.Decimal128Builder, lake change.Type, keep keeper) Decoder {
	limit := decimal128.GetScaleMultiplier(lake.Precision)
	return func(value []byte) error {
		u, err := read(value, lake.Scale)
		if err != nil {
			return err
		}
		cell := decimal128.New(int64(u.high), u.low)
		if u.lost || cell.HighBits() < 0 || !cell.Less(limit) {
			cells.AppendNull()
			return keep(value)
		}
		if u.negative {
			cell = cell.Negate()
		}
		cells.Append(cell)
		return nil
	}
}
