package change

import (
	"math/bits"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Memory allocates every batch, and Parquet's buffers. It reuses what is
// released, which keeps the hot paths within the processor's caches. What is
// never released is left to the garbage collector.
var Memory memory.Allocator = &recycler{}

const (
	smallestRecycled = 4 << 10
	largestRecycled  = 16 << 20
	// Sizes are rounded up to their four highest bits, so an eighth at most is wasted.
	sizeBits = 4
)

type recycler struct {
	pools [32 << sizeBits]sync.Pool
}

// sizeClass gives the capacity that holds size, and its pool.
func sizeClass(size int) (capacity, pool int) {
	shift := bits.Len(uint(size-1)) - sizeBits
	steps := (size-1)>>shift + 1
	return steps << shift, shift<<sizeBits + steps - 1
}

func recyclable(size int) bool { return smallestRecycled <= size && size <= largestRecycled }

func (r *recycler) Allocate(size int) []byte {
	if !recyclable(size) {
		return memory.DefaultAllocator.Allocate(size)
	}
	capacity, pool := sizeClass(size)
	if used, ok := r.pools[pool].Get().(*[]byte); ok {
		clear((*used)[:size])
		return (*used)[:size]
	}
	return make([]byte, size, capacity)
}

func (r *recycler) Reallocate(size int, old []byte) []byte {
	if size <= cap(old) {
		clear(old[min(len(old), size):size])
		return old[:size]
	}
	grown := r.Allocate(size)
	copy(grown, old)
	r.Free(old)
	return grown
}

func (r *recycler) Free(buffer []byte) {
	if recyclable(cap(buffer)) {
		if capacity, pool := sizeClass(cap(buffer)); capacity == cap(buffer) {
			r.pools[pool].Put(&buffer)
		}
	}
}
