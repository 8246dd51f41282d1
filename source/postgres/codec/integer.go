package codec

import (
	"encoding/binary"
	"strconv"
)

func readBool(value []byte) (bool, error) {
	if len(value) != 1 {
		return false, malformed("boolean")
	}
	return value[0] != 0, nil
}

func parseBool(text []byte) (bool, error) {
	if len(text) != 1 || text[0] != 't' && text[0] != 'f' {
		return false, malformed("boolean")
	}
	return text[0] == 't', nil
}

func appendBool(text []byte, v bool) []byte {
	if v {
		return append(text, 't')
	}
	return append(text, 'f')
}

func int16At(b []byte) int16 { return int16(binary.BigEndian.Uint16(b)) }
func int32At(b []byte) int32 { return int32(binary.BigEndian.Uint32(b)) }
func int64At(b []byte) int64 { return int64(binary.BigEndian.Uint64(b)) }

func readInt2(value []byte) (int32, error) {
	if len(value) != 2 {
		return 0, malformed("smallint")
	}
	return int32(int16At(value)), nil
}

func readInt4(value []byte) (int32, error) {
	if len(value) != 4 {
		return 0, malformed("integer")
	}
	return int32At(value), nil
}

func readInt8(value []byte) (int64, error) {
	if len(value) != 8 {
		return 0, malformed("bigint")
	}
	return int64At(value), nil
}

func readOID(value []byte) (int64, error) {
	if len(value) != 4 {
		return 0, malformed("oid")
	}
	return int64(binary.BigEndian.Uint32(value)), nil
}

func parseInt4(text []byte) (int32, error) {
	v, err := strconv.ParseInt(string(text), 10, 32)
	if err != nil {
		return 0, malformed("integer")
	}
	return int32(v), nil
}

func parseInt8(text []byte) (int64, error) {
	v, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return 0, malformed("bigint")
	}
	return v, nil
}

func appendInt[V int32 | int64](text []byte, v V) []byte {
	return strconv.AppendInt(text, int64(v), 10)
}

// powersOfTen holds all that fit 64 bits.
var powersOfTen = func() (powers [20]uint64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

// appendPadded gives v at least width digits.
func appendPadded(text []byte, v uint64, width int) []byte {
	for ; width > 1 && v < powersOfTen[width-1]; width-- {
		text = append(text, '0')
	}
	return strconv.AppendUint(text, v, 10)
}
