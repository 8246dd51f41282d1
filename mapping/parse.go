package mapping

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/google/uuid"

	"github.com/berglift/berglift/change"
)

func parseUUID(text []byte) (uuid.UUID, bool) {
	// Of a longer text, ParseBytes would ignore the first and last bytes.
	const hyphenated = 36
	id, err := uuid.ParseBytes(text)
	return id, err == nil && len(text) <= hyphenated
}

// parseTime refuses 24:00:00, and digits beyond microseconds.
func parseTime(text []byte) (arrow.Time64, bool) {
	_, fraction, _ := bytes.Cut(text, []byte("."))
	clock, err := time.Parse(time.TimeOnly, string(text))
	if err != nil || len(bytes.TrimRight(fraction, "0")) > 6 || bytes.ContainsRune(text, ',') {
		return 0, false
	}
	return arrow.Time64(clock.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)).Microseconds()), true
}

func parseBoolean(text []byte) (value, fits bool) {
	switch strings.ToLower(string(text)) {
	case "t", "true", "y", "yes", "on", "1":
		return true, true
	case "f", "false", "n", "no", "off", "0":
		return false, true
	}
	number, fits := parseDecimal(text, change.Type{Precision: 1})
	return number.Sign() != 0, fits && (number.Sign() == 0 || number == decimal128.FromU64(1))
}

// parseDecimal never rounds, which Arrow's own parser does.
func parseDecimal(text []byte, to change.Type) (number decimal128.Num, fits bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	if !negative {
		text = bytes.TrimPrefix(text, []byte("+"))
	}
	digits, exponent, ok := significand(text)
	if len(digits) == 0 {
		return number, ok
	}
	zeros := exponent + to.Scale
	if zeros < 0 || len(digits)+zeros > to.Precision {
		return number, false
	}
	for _, digit := range digits {
		number = number.Mul(decimal128.FromU64(10)).Add(decimal128.FromU64(uint64(digit - '0')))
	}
	if number = number.IncreaseScaleBy(int32(zeros)); negative {
		number = number.Negate()
	}
	return number, true
}

// significand reads an unsigned number as digits times ten to the exponent,
// with no zero at either end of digits.
func significand(text []byte) (digits []byte, exponent int, ok bool) {
	if at := bytes.IndexAny(text, "eE"); at >= 0 {
		power, err := strconv.ParseInt(string(text[at+1:]), 10, 16)
		if err != nil {
			return nil, 0, false
		}
		text, exponent = text[:at], int(power)
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	all := slices.Concat(whole, fraction)
	if len(all) == 0 || bytes.ContainsFunc(all, func(r rune) bool { return r < '0' || r > '9' }) {
		return nil, 0, false
	}
	digits = bytes.TrimRight(all, "0")
	return bytes.TrimLeft(digits, "0"), exponent + len(whole) - len(digits), true
}
