package codec

import (
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const (
	secondsPerDay   = 24 * 60 * 60
	microsPerSecond = 1_000_000
	microsPerDay    = secondsPerDay * microsPerSecond

	// The server counts from 2000, and so does this package until it makes a
	// cell, which counts from 1970.
	epochDays   = 10957
	epochMicros = epochDays * microsPerDay

	// The server's range: from 4714-11-24 BC until 5874898-01-01 for dates,
	// and until 294277-01-01 for timestamps.
	firstDay        = -2451545
	endDateDay      = 2145031949
	endTimestampDay = 106751983

	// The cells that infinities read as: 0001-01-01 and 9999-12-31.
	firstLakeDay = -719162
	lastLakeDay  = 2932896
)

// The server's infinities are the extremes of each integer.
const (
	dateInfinity              = math.MaxInt32
	dateNegativeInfinity      = math.MinInt32
	timestampInfinity         = math.MaxInt64
	timestampNegativeInfinity = math.MinInt64

	infinityText         = "infinity"
	negativeInfinityText = "-infinity"
)

func dates(read func([]byte) (int32, error), cells *array.Date32Builder, keep keeper) Decoder {
	return func(value []byte) error {
		days, err := read(value)
		switch {
		case err != nil:
			return err
		case days == dateInfinity:
			cells.Append(lastLakeDay)
		case days == dateNegativeInfinity:
			cells.Append(firstLakeDay)
		default:
			cells.Append(arrow.Date32(days + epochDays))
			return nil
		}
		return keep(value)
	}
}

func timestamps(read func([]byte) (int64, error), cells *array.TimestampBuilder, keep keeper) Decoder {
	return func(value []byte) error {
		micros, err := read(value)
		switch {
		case err != nil:
			return err
		case micros == timestampInfinity:
			cells.Append((lastLakeDay+1)*microsPerDay - 1)
		case micros == timestampNegativeInfinity:
			cells.Append(firstLakeDay * microsPerDay)
		case micros > math.MaxInt64-epochMicros:
			cells.AppendNull()
		default:
			cells.Append(arrow.Timestamp(micros + epochMicros))
			return nil
		}
		return keep(value)
	}
}

func readDate(value []byte) (int32, error) {
	if len(value) == 4 {
		days := int32At(value)
		if firstDay <= days && days < endDateDay || days == dateInfinity || days == dateNegativeInfinity {
			return days, nil
		}
	}
	return 0, malformed("date")
}

func readTimestamp(value []byte) (int64, error) {
	if len(value) == 8 {
		micros := int64At(value)
		if inTimestampRange(micros) || micros == timestampInfinity || micros == timestampNegativeInfinity {
			return micros, nil
		}
	}
	return 0, malformed("timestamp")
}

func inTimestampRange(micros int64) bool {
	return firstDay*microsPerDay <= micros && micros < endTimestampDay*microsPerDay
}

func appendDate(text []byte, days int32) []byte {
	switch days {
	case dateInfinity:
		return append(text, infinityText...)
	case dateNegativeInfinity:
		return append(text, negativeInfinityText...)
	}
	text, era := appendDay(text, int64(days))
	return append(text, era...)
}

func appendTimestamp(text []byte, micros int64) []byte   { return appendInstant(text, micros, "") }
func appendTimestampTZ(text []byte, micros int64) []byte { return appendInstant(text, micros, "+00") }

func appendInstant(text []byte, micros int64, zone string) []byte {
	switch micros {
	case timestampInfinity:
		return append(text, infinityText...)
	case timestampNegativeInfinity:
		return append(text, negativeInfinityText...)
	}
	days, clock := micros/microsPerDay, micros%microsPerDay
	if clock < 0 {
		days, clock = days-1, clock+microsPerDay
	}
	text, era := appendDay(text, days)
	text = appendClock(append(text, ' '), uint64(clock))
	return append(append(text, zone...), era...)
}

// appendDay also returns the era's suffix, which comes last in a value.
func appendDay(text []byte, days int64) (_ []byte, era string) {
	year, month, day := time.Unix((days+epochDays)*secondsPerDay, 0).UTC().Date()
	if year <= 0 {
		year, era = 1-year, bcSuffix
	}
	text = appendPadded(text, uint64(year), 4)
	text = appendPadded(append(text, '-'), uint64(month), 2)
	return appendPadded(append(text, '-'), uint64(day), 2), era
}
