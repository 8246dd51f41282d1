package apply

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// prefixed is a key's index, with eight of its bytes to sort by.
type prefixed struct {
	prefix uint64
	index  uint32
}

// order returns the indexes of the keys, by key and then by index. A radix sort
// on the first bytes that differ does nearly all of the work.
func (l *keyList) order() []uint32 {
	skip, entries := l.commonPrefix(), make([]prefixed, l.count)
	for i := range entries {
		var prefix [8]byte
		copy(prefix[:], l.at(i)[skip:])
		entries[i] = prefixed{binary.BigEndian.Uint64(prefix[:]), uint32(i)}
	}
	entries = sortByPrefix(entries)
	if width := l.fixedWidth(); width == 0 || width > skip+8 {
		l.sortTies(entries)
	}
	order := make([]uint32, l.count)
	for i, entry := range entries {
		order[i] = entry.index
	}
	return order
}

func (l *keyList) commonPrefix() int {
	if l.count == 0 {
		return 0
	}
	common := l.at(0)
	for i := 1; i < l.count && len(common) > 0; i++ {
		for !bytes.HasPrefix(l.at(i), common) {
			common = common[:len(common)-1]
		}
	}
	return len(common)
}

// sortByPrefix is stable.
func sortByPrefix(entries []prefixed) []prefixed {
	var differing uint64
	for _, entry := range entries {
		differing |= entry.prefix ^ entries[0].prefix
	}
	spare := make([]prefixed, len(entries))
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var places [256]int
		for _, entry := range entries {
			places[byte(entry.prefix>>shift)]++
		}
		next := 0
		for digit, count := range places {
			places[digit], next = next, next+count
		}
		for _, entry := range entries {
			digit := byte(entry.prefix >> shift)
			spare[places[digit]] = entry
			places[digit]++
		}
		entries, spare = spare, entries
	}
	return entries
}

func (l *keyList) sortTies(entries []prefixed) {
	for len(entries) > 0 {
		tied := 1
		for tied < len(entries) && entries[tied].prefix == entries[0].prefix {
			tied++
		}
		if tied > 1 {
			slices.SortFunc(entries[:tied], func(a, b prefixed) int {
				if order := bytes.Compare(l.at(int(a.index)), l.at(int(b.index))); order != 0 {
					return order
				}
				return int(a.index) - int(b.index)
			})
		}
		entries = entries[tied:]
	}
}
