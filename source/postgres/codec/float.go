package codec

import (
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// The text format drops a NaN's sign and payload, so every NaN becomes these.
const (
	nanBits32 = 0x7FC00000
	nanBits64 = 0x7FF8000000000000
)

func oneNaN32(v float32) float32 {
	if math.IsNaN(float64(v)) {
		return math.Float32frombits(nanBits32)
	}
	return v
}

func oneNaN64(v float64) float64 {
	if math.IsNaN(v) {
		return math.Float64frombits(nanBits64)
	}
	return v
}

func readFloat4(value []byte) (float32, error) {
	if len(value) != 4 {
		return 0, malformed("real")
	}
	return oneNaN32(math.Float32frombits(binary.BigEndian.Uint32(value))), nil
}

func readFloat8(value []byte) (float64, error) {
	if len(value) != 8 {
		return 0, malformed("double precision")
	}
	return oneNaN64(math.Float64frombits(binary.BigEndian.Uint64(value))), nil
}

func parseFloat4(text []byte) (float32, error) {
	v, err := strconv.ParseFloat(string(text), 32)
	if err != nil {
		return 0, malformed("real")
	}
	return oneNaN32(float32(v)), nil
}

func parseFloat8(text []byte) (float64, error) {
	v, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return 0, malformed("double precision")
	}
	return oneNaN64(v), nil
}

// floatFormat is how the server prints floats of one width.
type floatFormat struct {
	bits int
	// scientificFrom is the first positive exponent that is printed as one.
	scientificFrom int
}

func appendFloat4(text []byte, v float32) []byte {
	return floatFormat{bits: 32, scientificFrom: 6}.append(text, float64(v))
}

func appendFloat8(text []byte, v float64) []byte {
	return floatFormat{bits: 64, scientificFrom: 15}.append(text, v)
}

func (f floatFormat) append(text []byte, v float64) []byte {
	switch {
	case math.IsNaN(v):
		return append(text, "NaN"...)
	case math.IsInf(v, 1):
		return append(text, "Infinity"...)
	case math.IsInf(v, -1):
		return append(text, "-Infinity"...)
	}
	scientific, decimals := f.shortest(v)
	_, exponentText, _ := strings.Cut(scientific, "e")
	exponent, _ := strconv.Atoi(exponentText)
	if exponent < -4 || exponent >= f.scientificFrom {
		return append(text, scientific...)
	}
	if decimals != goShortest {
		decimals = max(decimals-exponent, 0)
	}
	return strconv.AppendFloat(text, v, 'f', decimals, f.bits)
}

// goShortest is the precision that lets strconv choose the digits.
const goShortest = -1

// shortest gives the server's digits for v, and the precision that yields them.
// They are Go's but for two cases.
func (f floatFormat) shortest(v float64) (scientific string, decimals int) {
	scientific, decimals = strconv.FormatFloat(v, 'e', goShortest, f.bits), goShortest
	mantissa, _, _ := strings.Cut(scientific, "e")
	_, fraction, _ := strings.Cut(mantissa, ".")
	// Of two texts that are equally near, the server always takes the even one:
	// as a real, 2^-12 is 0.00024414062.
	even := strconv.FormatFloat(v, 'e', len(fraction), f.bits)
	if back, _ := strconv.ParseFloat(even, f.bits); back == v {
		scientific, decimals = even, len(fraction)
	}
	// The server adds digits rather than print the midpoint between two floats:
	// 1e23 is 9.999999999999999e+22.
	for longer := len(fraction) + 1; f.isMidpoint(scientific, v); longer++ {
		scientific, decimals = strconv.FormatFloat(v, 'e', longer, f.bits), longer
	}
	return scientific, decimals
}

// isMidpoint reports whether decimal is halfway from v to a neighbouring float.
func (f floatFormat) isMidpoint(decimal string, v float64) bool {
	mirror, _ := new(big.Rat).SetString(decimal)
	exact := new(big.Rat).SetFloat64(v)
	if mirror.Cmp(exact) == 0 {
		return false
	}
	// Only in a midpoint is the mirror image of v a float again.
	mirror.Add(mirror, mirror).Sub(mirror, exact)
	if f.bits == 32 {
		_, isFloat := mirror.Float32()
		return isFloat
	}
	_, isFloat := mirror.Float64()
	return isFloat
}
