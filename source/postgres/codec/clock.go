package codec

import "math"

// fractionDigits is the most that a second has.
const fractionDigits = 6

// appendClock prints hours, however many, minutes and seconds.
func appendClock(text []byte, micros uint64) []byte {
	seconds, fraction := micros/microsPerSecond, micros%microsPerSecond
	text = appendPadded(text, seconds/3600, 2)
	text = appendPadded(append(text, ':'), seconds/60%60, 2)
	text = appendPadded(append(text, ':'), seconds%60, 2)
	if fraction == 0 {
		return text
	}
	width := fractionDigits
	for fraction%10 == 0 {
		fraction, width = fraction/10, width-1
	}
	return appendPadded(append(text, '.'), fraction, width)
}

func printTime(text, value []byte) ([]byte, error) {
	if len(value) != 8 || uint64(int64At(value)) > microsPerDay {
		return nil, malformed("time")
	}
	return appendClock(text, uint64(int64At(value))), nil
}

func printTimeTZ(text, value []byte) ([]byte, error) {
	if len(value) != 12 {
		return nil, malformed("time with time zone")
	}
	text, err := printTime(text, value[:8])
	if err != nil {
		return nil, err
	}
	return appendZone(text, int64(int32At(value[8:]))), nil
}

func appendZone(text []byte, secondsWest int64) []byte {
	sign, seconds := byte('+'), uint64(-secondsWest)
	if secondsWest > 0 {
		sign, seconds = '-', uint64(secondsWest)
	}
	text = appendPadded(append(text, sign), seconds/3600, 2)
	if seconds%3600 != 0 {
		text = appendPadded(append(text, ':'), seconds/60%60, 2)
	}
	if seconds%60 != 0 {
		text = appendPadded(append(text, ':'), seconds%60, 2)
	}
	return text
}

func printInterval(text, value []byte) ([]byte, error) {
	if len(value) != 16 {
		return nil, malformed("interval")
	}
	micros, days, months := int64At(value), int32At(value[8:]), int32At(value[12:])
	// Postgres 17 took these two extremes for its infinities. Before that they
	// were finite, and the binary format does not tell which is meant.
	switch {
	case micros == math.MaxInt64 && days == math.MaxInt32 && months == math.MaxInt32:
		return append(text, infinityText...), nil
	case micros == math.MinInt64 && days == math.MinInt32 && months == math.MinInt32:
		return append(text, negativeInfinityText...), nil
	}
	var parts intervalParts
	text = parts.appendCount(text, months/12, " year")
	text = parts.appendCount(text, months%12, " mon")
	text = parts.appendCount(text, days, " day")
	return parts.appendTime(text, micros), nil
}

// intervalParts tracks what IntervalStyle postgres puts between parts.
type intervalParts struct {
	started       bool
	afterNegative bool
}

func (p *intervalParts) begin(text []byte, negative bool) []byte {
	if p.started {
		text = append(text, ' ')
	}
	if p.afterNegative && !negative {
		text = append(text, '+')
	}
	p.started, p.afterNegative = true, negative
	return text
}

func (p *intervalParts) appendCount(text []byte, count int32, unit string) []byte {
	if count == 0 {
		return text
	}
	text = append(appendInt(p.begin(text, count < 0), count), unit...)
	if count != 1 {
		text = append(text, 's')
	}
	return text
}

func (p *intervalParts) appendTime(text []byte, micros int64) []byte {
	if micros == 0 && p.started {
		return text
	}
	text = p.begin(text, micros < 0)
	if micros < 0 {
		return appendClock(append(text, '-'), -uint64(micros))
	}
	return appendClock(text, uint64(micros))
}
