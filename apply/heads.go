package apply

import "slices"

// head is the next row of one of several sorted sources.
type head struct {
	key         []byte
	source, row int
}

// heads is a binary heap with the lowest key first.
type heads []head

// push is for the start, before any advance: a sorted slice is a heap.
func (h *heads) push(next head) {
	place, _ := slices.BinarySearchFunc(*h, next, func(a, b head) int { return compareKeys(a.key, b.key) })
	*h = slices.Insert(*h, place, next)
}

// advance gives the first head its source's next key.
func (h heads) advance(key []byte) {
	h[0].key = key
	for parent, child := 0, 1; child < len(h); parent, child = child, 2*child+1 {
		if child+1 < len(h) && compareKeys(h[child+1].key, h[child].key) < 0 {
			child++
		}
		if compareKeys(h[parent].key, h[child].key) <= 0 {
			return
		}
		h[parent], h[child] = h[child], h[parent]
	}
}

// pop removes the first head.
func (h *heads) pop() {
	last := len(*h) - 1
	(*h)[0] = (*h)[last]
	*h = (*h)[:last]
	if last > 0 {
		h.advance((*h)[0].key)
	}
}
