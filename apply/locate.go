package apply

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
)

const (
	// A lookup is shared among the processors in parts of at least so many keys.
	partKeys = 1 << 15
	// A run of keptBytes takes so long to map again that it stays mapped while
	// large lookups follow one another.
	keptBytes = 128 << 20
)

// locate gives the place of each of the sorted, distinct keys.
func (x *index) locate(keys *keyList) []place {
	x.forgetDead()
	// Most keys are in the largest runs, and need not be looked for further.
	slices.SortFunc(x.runs, func(a, b *run) int { return cmp.Compare(b.keys.count, a.keys.count) })
	places, indexes := make([]place, keys.count), make([]uint32, keys.count)
	for i := range indexes {
		indexes[i] = uint32(i)
	}
	var parts sync.WaitGroup
	for part := range slices.Chunk(indexes, max(partKeys, 1+keys.count/runtime.GOMAXPROCS(0))) {
		parts.Go(func() { x.search(keys, part, places) })
	}
	parts.Wait()
	for _, r := range x.runs {
		if len(r.mapping) < keptBytes || keys.count < partKeys {
			r.rest()
		}
	}
	return places
}

// search fills in the places of the keys at indexes.
func (x *index) search(keys *keyList, indexes []uint32, places []place) {
	wanted, found := keys.pick(indexes), 0
	for _, r := range x.runs {
		if wanted.count == 0 {
			return
		}
		if compareKeys(wanted.at(0), r.highest) > 0 || compareKeys(wanted.at(wanted.count-1), r.lowest) < 0 {
			continue
		}
		intersect(wanted, r.keys, func(key, entry int) {
			row := r.ref(entry)
			if file := r.files[row.file]; file != nil && file.Live(row.position) {
				places[indexes[key]] = place{file, row.position}
				found++
			}
		})
		if found > wanted.count/8 {
			indexes = slices.DeleteFunc(indexes, func(index uint32) bool { return places[index].file != nil })
			wanted, found = keys.pick(indexes), 0
		}
	}
}
