package apply

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berglift/berglift/change"
)

// fold is a run of changes, reduced to the last version of each key. A change
// is known by its ordinal: its place in the run, which is log order.
type fold struct {
	batches []change.Batch
	// truncates says that the run empties the table. It then holds only the
	// changes after that.
	truncates bool

	// By ordinal: where the change is, the change to the same key before it
	// (or none), and its key's index.
	cells    []cell
	previous []int32
	keyIndex []uint32

	// keys are distinct and sorted, and last gives the last change to each.
	keys *keyList
	last []uint32
}

const none = -1

func newFold(schema change.Schema, batches []change.Batch) (*fold, error) {
	f := &fold{batches: batches}
	from := f.skipToLastTruncate()
	keys := &keyList{}
	for source, batch := range f.batches {
		if err := appendKeys(keys, schema, schema.KeysOf(batch.Columns), from); err != nil {
			return nil, err
		}
		for row := from; row < batch.Len(); row++ {
			f.cells = append(f.cells, cell{int32(source), int32(row)})
		}
		from = 0
	}
	f.link(keys)
	return f, nil
}

// skipToLastTruncate drops the batches that a truncate overrides, and returns
// the first row that counts in the first one left.
func (f *fold) skipToLastTruncate() int {
	for source, batch := range slices.Backward(f.batches) {
		for row, op := range slices.Backward(batch.Ops) {
			if op == change.Truncate {
				f.batches, f.truncates = f.batches[source:], true
				return row + 1
			}
		}
	}
	return 0
}

func (f *fold) link(keys *keyList) {
	f.previous, f.keyIndex = make([]int32, keys.count), make([]uint32, keys.count)
	f.last = make([]uint32, 0, keys.count)
	for _, ordinal := range keys.order() {
		key := len(f.last) - 1
		if key >= 0 && bytes.Equal(keys.at(int(f.last[key])), keys.at(int(ordinal))) {
			f.previous[ordinal], f.last[key] = int32(f.last[key]), ordinal
		} else {
			f.previous[ordinal], f.last = none, append(f.last, ordinal)
		}
		f.keyIndex[ordinal] = uint32(len(f.last) - 1)
	}
	f.keys = keys.pick(f.last)
}

// column lists one column of every batch.
func (f *fold) column(column int) []arrow.Array {
	sources := make([]arrow.Array, len(f.batches))
	for i, batch := range f.batches {
		sources[i] = batch.Columns[column]
	}
	return sources
}

func (f *fold) op(ordinal uint32) change.Op {
	c := f.cells[ordinal]
	return f.batches[c.source].Ops[c.row]
}

// hasRow reports whether a change leaves a row at its key.
func (f *fold) hasRow(ordinal uint32) bool {
	op := f.op(ordinal)
	return op == change.Insert || op == change.Update
}

func (f *fold) complete(ordinal uint32) bool {
	c := f.cells[ordinal]
	return f.batches[c.source].Complete(int(c.row))
}

func (f *fold) unchanged(ordinal uint32, column int) bool {
	c := f.cells[ordinal]
	return f.batches[c.source].Unchanged(int(c.row), column)
}

// origin says where the value of a column comes from.
type origin struct {
	// inRun says that the change at ordinal holds the value. Otherwise the
	// row had it before the run, under the key of that change.
	inRun   bool
	ordinal uint32
	// moved says that the row changed its key since.
	moved bool
	// lost says that the run deletes the row before it updates it.
	lost bool
}

// trace follows a row back through its updates and key changes to the last
// time that column was set.
func (f *fold) trace(ordinal uint32, column int) origin {
	moved := false
	for f.unchanged(ordinal, column) {
		if ordinal > 0 && f.op(ordinal-1) == change.Depart {
			ordinal, moved = ordinal-1, true
		}
		before := f.previous[ordinal]
		if before == none || !f.hasRow(uint32(before)) {
			return origin{ordinal: ordinal, moved: moved, lost: before != none}
		}
		ordinal = uint32(before)
	}
	return origin{inRun: true, ordinal: ordinal}
}
