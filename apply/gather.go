package apply

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/berglift/berglift/change"
)

// cell names one row of one of several arrays.
type cell struct{ source, row int32 }

// gatherRows builds columns from rows of sources, which each have them all.
func gatherRows(sources [][]arrow.Array, cells []cell) []arrow.Array {
	columns, column := make([]arrow.Array, len(sources[0])), make([]arrow.Array, len(sources))
	for i := range columns {
		for source := range sources {
			column[source] = sources[source][i]
		}
		columns[i] = gather(column, cells)
	}
	return columns
}

// gather builds an array from cells of sources, which are all of one type.
// Arrow's Take would first need the sources joined, and so copy them twice.
func gather(sources []arrow.Array, cells []cell) arrow.Array {
	dataType := sources[0].DataType()
	validity, nulls := gatherValidity(sources, cells)
	buffers, children := [][]byte{validity}, []arrow.ArrayData(nil)
	switch dataType.ID() {
	case arrow.BOOL:
		buffers = append(buffers, gatherBooleans(sources, cells))
	case arrow.INT32, arrow.DATE32, arrow.FLOAT32:
		buffers = append(buffers, gatherFixed[int32](sources, cells))
	case arrow.INT64, arrow.TIMESTAMP, arrow.TIME64, arrow.FLOAT64:
		buffers = append(buffers, gatherFixed[int64](sources, cells))
	case arrow.DECIMAL128, arrow.FIXED_SIZE_BINARY:
		buffers = append(buffers, gatherFixed[decimal128.Num](sources, cells))
	case arrow.LIST:
		offsets, elements := gatherLists(sources, cells)
		defer elements.Release()
		buffers, children = append(buffers, offsets), []arrow.ArrayData{elements.Data()}
	default:
		offsets, values := gatherBytes(sources, cells)
		buffers = append(buffers, offsets, values)
	}
	wrapped := make([]*memory.Buffer, len(buffers))
	for i, buffer := range buffers {
		if buffer != nil {
			wrapped[i] = memory.NewBufferWithAllocator(buffer, change.Memory)
			defer wrapped[i].Release()
		}
	}
	data := array.NewData(dataType, len(cells), wrapped, children, nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

// allocate returns count zeros from change.Memory, and their bytes.
func allocate[T int32 | int64 | decimal128.Num](count int) ([]T, []byte) {
	var zero T
	buffer := change.Memory.Allocate(count * int(unsafe.Sizeof(zero)))
	return arrow.GetData[T](buffer), buffer
}

func allocateBitmap(count int) []byte {
	return change.Memory.Allocate(int(bitutil.BytesForBits(int64(count))))
}

func gatherValidity(sources []arrow.Array, cells []cell) (bitmap []byte, nulls int) {
	bitmaps, anyNull := make([][]byte, len(sources)), false
	offsets := make([]int, len(sources))
	for i, source := range sources {
		if source.NullN() > 0 {
			bitmaps[i], offsets[i], anyNull = source.NullBitmapBytes(), source.Data().Offset(), true
		}
	}
	if !anyNull {
		return nil, 0
	}
	bitmap = allocateBitmap(len(cells))
	for i, c := range cells {
		if bits := bitmaps[c.source]; bits == nil || bitutil.BitIsSet(bits, offsets[c.source]+int(c.row)) {
			bitutil.SetBit(bitmap, i)
		} else {
			nulls++
		}
	}
	return bitmap, nulls
}

func gatherBooleans(sources []arrow.Array, cells []cell) []byte {
	bitmap := allocateBitmap(len(cells))
	for i, c := range cells {
		bitutil.SetBitTo(bitmap, i, sources[c.source].(*array.Boolean).Value(int(c.row)))
	}
	return bitmap
}

func gatherFixed[T int32 | int64 | decimal128.Num](sources []arrow.Array, cells []cell) []byte {
	values := make([][]T, len(sources))
	for i, source := range sources {
		if source.Len() > 0 {
			values[i] = arrow.GetValues[T](source.Data(), 1)
		}
	}
	gathered, buffer := allocate[T](len(cells))
	for i, c := range cells {
		gathered[i] = values[c.source][c.row]
	}
	return buffer
}

func gatherBytes(sources []arrow.Array, cells []cell) (offsets, values []byte) {
	views := make([]bytesView, len(sources))
	for i, source := range sources {
		views[i] = viewBytes(source)
	}
	ends, offsets := allocate[int32](len(cells) + 1)
	for i, c := range cells {
		bounds := views[c.source].offsets
		ends[i+1] = ends[i] + bounds[c.row+1] - bounds[c.row]
	}
	values = change.Memory.Allocate(int(ends[len(cells)]))
	for i, c := range cells {
		copy(values[ends[i]:], views[c.source].at(int(c.row)))
	}
	return offsets, values
}

func gatherLists(sources []arrow.Array, cells []cell) (offsets []byte, elements arrow.Array) {
	elementSources := make([]arrow.Array, len(sources))
	for i, source := range sources {
		elementSources[i] = source.(*array.List).ListValues()
	}
	ends, offsets := allocate[int32](len(cells) + 1)
	var elementCells []cell
	for i, c := range cells {
		first, end := sources[c.source].(*array.List).ValueOffsets(int(c.row))
		for element := first; element < end; element++ {
			elementCells = append(elementCells, cell{c.source, int32(element)})
		}
		ends[i+1] = int32(len(elementCells))
	}
	return offsets, gather(elementSources, elementCells)
}

// bytesView reads a string or binary array.
type bytesView struct {
	offsets []int32
	values  []byte
}

func viewBytes(column arrow.Array) (view bytesView) {
	if column.Len() > 0 {
		view.offsets = arrow.GetOffsets[int32](column.Data(), 1)
	}
	if values := column.Data().Buffers()[2]; values != nil {
		view.values = values.Bytes()
	}
	return view
}

func (v bytesView) at(row int) []byte { return v.values[v.offsets[row]:v.offsets[row+1]] }
