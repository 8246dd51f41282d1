package apply_test

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/berglift/berglift/change"
)

// event is one row of the log.
type event struct {
	op        change.Op
	key       int
	row       row
	unchanged map[int]bool
}

// step is one change at the source: one event, or the two of a key change.
type step []event

// history is a source table, kept in a plain map, and the log of its changes.
type history struct {
	shape
	random *rand.Rand
	rows   map[int]row
	log    []step
	// Keys below hot take most changes, so that chains form within one merge.
	// Those from there up to end came in bulk.
	hot, end int
	last     int
}

func newHistory(s shape, random *rand.Rand) *history {
	hot := 4 + random.IntN(60)
	return &history{shape: s, random: random, rows: map[int]row{}, hot: hot, end: hot}
}

// advance makes count changes, and returns their steps.
func (h *history) advance(count int) []step {
	from := len(h.log)
	for range count {
		h.change()
	}
	return h.log[from:]
}

// bulk inserts count new keys, in no order.
func (h *history) bulk(count int) []step {
	from := len(h.log)
	for _, offset := range h.random.Perm(count) {
		h.insert(h.end + offset)
	}
	h.end += count
	return h.log[from:]
}

func (h *history) change() {
	key := h.pick()
	_, exists := h.rows[key]
	switch dice := h.random.IntN(1000); {
	case dice < 2:
		clear(h.rows)
		h.log = append(h.log, step{{op: change.Truncate}})
	case !exists:
		h.insert(key)
	case dice < 200:
		delete(h.rows, key)
		h.log = append(h.log, step{{op: change.Delete, key: key}})
	case dice < 600:
		h.update(key, h.pick())
	default:
		h.update(key, key)
	}
}

func (h *history) pick() int {
	switch h.random.IntN(4) {
	case 0:
		return h.last
	case 1:
		return h.random.IntN(h.end)
	}
	return h.random.IntN(h.hot)
}

func (h *history) insert(key int) {
	h.rows[key], h.last = h.newRow(key), key
	h.log = append(h.log, step{{op: change.Insert, key: key, row: h.rows[key]}})
}

// update moves the row as well, if to is free.
func (h *history) update(from, to int) {
	if _, taken := h.rows[to]; taken {
		to = from
	}
	next := event{op: change.Update, key: to, row: h.newRow(to), unchanged: map[int]bool{}}
	chance := []float64{0, 0.2, 0.9, 1}[h.random.IntN(4)]
	for column, old := range h.rows[from] {
		if !slices.Contains(h.schema.Key, column) && h.random.Float64() < chance {
			next.row[column], next.unchanged[column] = old, true
		}
	}
	s := step{next}
	if to != from {
		s = step{{op: change.Depart, key: from}, next}
	}
	delete(h.rows, from)
	h.rows[to], h.last, h.log = next.row, to, append(h.log, s)
}

func (h *history) newRow(key int) row {
	r := h.keyRow(key)
	for column := range r {
		if slices.Contains(h.schema.Key, column) {
			continue
		}
		dice := h.random.IntN(20)
		r[column] = value{n: h.random.IntN(1 << 20), null: dice < 3}
		if dice == 2 || dice == 3 {
			r[column].original = 1 + h.random.IntN(100)
		}
	}
	return r
}

// read gives the rows whose keys are chosen, as a SELECT would now.
func (h *history) read(chosen func(key int) bool) (steps []step) {
	for _, key := range slices.Sorted(maps.Keys(h.rows)) {
		if chosen(key) {
			steps = append(steps, step{{op: change.Insert, key: key, row: h.rows[key]}})
		}
	}
	return steps
}

func everyKey(int) bool { return true }
