package codec

import (
	"bytes"
	"encoding/hex"
	"net/netip"
)

const byteaPrefix = `\x`

func readVerbatim(value []byte) ([]byte, error) { return value, nil }

func printVerbatim(text, value []byte) ([]byte, error) { return append(text, value...), nil }

func appendBytea(text, value []byte) []byte {
	return hex.AppendEncode(append(text, byteaPrefix...), value)
}

func parseBytea(cell, text []byte) ([]byte, error) {
	digits, isHex := bytes.CutPrefix(text, []byte(byteaPrefix))
	cell, err := hex.AppendDecode(cell, digits)
	if !isHex || err != nil {
		return nil, malformed("bytea")
	}
	return cell, nil
}

// readJSONB gives the text that follows the format's version.
func readJSONB(value []byte) ([]byte, error) {
	const version = 1
	if len(value) == 0 || value[0] != version {
		return nil, malformed("jsonb")
	}
	return value[1:], nil
}

func printJSONB(text, value []byte) ([]byte, error) {
	document, err := readJSONB(value)
	return append(text, document...), err
}

func printUUID(text, value []byte) ([]byte, error) {
	if len(value) != 16 {
		return nil, malformed("uuid")
	}
	printed := [36]byte{8: '-', 13: '-', 18: '-', 23: '-'}
	hex.Encode(printed[0:], value[0:4])
	hex.Encode(printed[9:], value[4:6])
	hex.Encode(printed[14:], value[6:8])
	hex.Encode(printed[19:], value[8:10])
	hex.Encode(printed[24:], value[10:])
	return append(text, printed[:]...), nil
}

// printNetwork prints an inet or a cidr. Their four header bytes are the
// family, the mask's length, whether it is a cidr, and the address's length.
func printNetwork(text, value []byte) ([]byte, error) {
	const headerBytes = 4
	if len(value) < headerBytes || len(value) != headerBytes+int(value[3]) {
		return nil, malformed("inet")
	}
	mask, isCIDR := int(value[1]), value[2] != 0
	address, ok := netip.AddrFromSlice(value[headerBytes:])
	if !ok || mask > address.BitLen() {
		return nil, malformed("inet")
	}
	text = appendAddress(text, address)
	if isCIDR || mask < address.BitLen() {
		text = appendInt(append(text, '/'), int64(mask))
	}
	return text, nil
}

// appendAddress differs from netip in one form: exactly six leading groups of
// zeros make the server print the rest as IPv4.
func appendAddress(text []byte, address netip.Addr) []byte {
	b := address.As16()
	if [12]byte(b[:12]) == [12]byte{} && b[12]|b[13] != 0 {
		return netip.AddrFrom4([4]byte(b[12:])).AppendTo(append(text, "::"...))
	}
	return address.AppendTo(text)
}
