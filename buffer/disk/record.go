package disk

import (
	"encoding/binary"
	"hash/crc32"
)

// prefixSize is the length of what precedes a record's key and value: their
// two lengths, their checksum, and a checksum of those twelve bytes.
const prefixSize = 16

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type prefix struct{ key, value, sum uint32 }

// appendHead appends all of a record but its value.
func appendHead(dst, key, value []byte) []byte {
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(key)))
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(value)))
	dst = binary.BigEndian.AppendUint32(dst, crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value))
	dst = binary.BigEndian.AppendUint32(dst, crc32.Checksum(dst[start:], castagnoli))
	return append(dst, key...)
}

func parsePrefix(data []byte) (prefix, bool) {
	if len(data) < prefixSize || crc32.Checksum(data[:12], castagnoli) != binary.BigEndian.Uint32(data[12:]) {
		return prefix{}, false
	}
	return prefix{
		key:   binary.BigEndian.Uint32(data),
		value: binary.BigEndian.Uint32(data[4:]),
		sum:   binary.BigEndian.Uint32(data[8:]),
	}, true
}

// size is the length of the whole record.
func (p prefix) size() int64 { return prefixSize + int64(p.key) + int64(p.value) }

// parseRecord reports false unless data starts with a whole, sound record.
func parseRecord(data []byte) (key, value, rest []byte, ok bool) {
	p, ok := parsePrefix(data)
	if !ok || p.size() > int64(len(data)) {
		return nil, nil, nil, false
	}
	body := data[prefixSize:p.size():p.size()]
	return body[:p.key], body[p.key:], data[p.size():], crc32.Checksum(body, castagnoli) == p.sum
}
