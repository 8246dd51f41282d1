package codec

import "bytes"

const bcSuffix = " BC"

func parseDate(text []byte) (int32, error) {
	switch string(text) {
	case infinityText:
		return dateInfinity, nil
	case negativeInfinityText:
		return dateNegativeInfinity, nil
	}
	s := isoScanner{rest: text}
	days := s.day()
	if !s.finished() || days < firstDay || days >= endDateDay {
		return 0, malformed("date")
	}
	return int32(days), nil
}

// parseTimestamp takes a timestamp with or without a zone.
func parseTimestamp(text []byte) (int64, error) {
	switch string(text) {
	case infinityText:
		return timestampInfinity, nil
	case negativeInfinityText:
		return timestampNegativeInfinity, nil
	}
	s := isoScanner{rest: text}
	days := s.day()
	// A zone can move the range's ends by a day. Further out, micros overflows.
	s.require(firstDay-1 <= days && days <= endTimestampDay)
	micros := days*microsPerDay + s.clock()
	micros -= s.zone() * microsPerSecond
	if !s.finished() || !inTimestampRange(micros) {
		return 0, malformed("timestamp")
	}
	return micros, nil
}

// isoScanner consumes the parts of a value in DateStyle ISO. What it returns
// has a meaning only if it ends up finished.
type isoScanner struct {
	rest   []byte
	failed bool
}

func (s *isoScanner) finished() bool { return !s.failed && len(s.rest) == 0 }

func (s *isoScanner) require(condition bool) {
	if !condition {
		s.failed = true
	}
}

func (s *isoScanner) at(c byte) bool { return len(s.rest) > 0 && s.rest[0] == c }

// digits consumes up to limit of them.
func (s *isoScanner) digits(limit int) (v int64, count int) {
	for _, c := range s.rest[:min(limit, len(s.rest))] {
		if c-'0' > 9 {
			break
		}
		v, count = v*10+int64(c-'0'), count+1
	}
	s.rest = s.rest[count:]
	return v, count
}

// field consumes a separator and two digits that make at most limit.
func (s *isoScanner) field(separator byte, limit int64) int64 {
	if rest := s.rest; len(rest) >= 3 && rest[0] == separator {
		tens, ones := int64(rest[1]-'0'), int64(rest[2]-'0')
		if v := tens*10 + ones; ones <= 9 && v <= limit {
			s.rest = rest[3:]
			return v
		}
	}
	s.failed = true
	return 0
}

// day consumes the date from the front and its era from the back, and gives
// days since 2000.
func (s *isoScanner) day() int64 {
	year, count := s.digits(7)
	month, day := s.field('-', 12), s.field('-', 31)
	s.require(count >= 4 && year > 0 && month > 0 && day > 0)
	if rest, bc := bytes.CutSuffix(s.rest, []byte(bcSuffix)); bc {
		s.rest, year = rest, 1-year
	}
	days := monthStart(year, month) + day - 1
	s.require(day <= 28 || days < monthStart(year, month+1))
	return days
}

// clock gives microseconds since midnight.
func (s *isoScanner) clock() int64 {
	micros := (s.field(' ', 23)*3600 + s.field(':', 59)*60 + s.field(':', 59)) * microsPerSecond
	if s.at('.') {
		s.rest = s.rest[1:]
		fraction, count := s.digits(fractionDigits)
		s.require(count > 0)
		micros += fraction * int64(powersOfTen[fractionDigits-count])
	}
	return micros
}

// zone gives seconds east of UTC, or zero if there is no zone.
func (s *isoScanner) zone() int64 {
	west := s.at('-')
	if !west && !s.at('+') {
		return 0
	}
	seconds := s.field(s.rest[0], 23) * 3600
	for unit := int64(60); unit > 0 && s.at(':'); unit /= 60 {
		seconds += s.field(':', 59) * unit
	}
	if west {
		return -seconds
	}
	return seconds
}

// monthStart gives the first of a month, up to the 13th, in days since 2000.
func monthStart(year, month int64) int64 {
	// Years that start in March have their leap day last. Adding whole cycles
	// of 400 years keeps the divisions away from negative numbers.
	const cycles, cycleDays, marchOfYearZero = 12, 146097, -730425
	year, month = year+cycles*400, month-3
	if month < 0 {
		year, month = year-1, month+12
	}
	yearStart := year*365 + year/4 - year/100 + year/400 - cycles*cycleDays
	return marchOfYearZero + yearStart + (153*month+2)/5
}
