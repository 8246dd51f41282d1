package postgres

import (
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berglift/berglift/change"
)

// labelGuard holds the enum labels in the log against those in the catalog. One
// that was added and then renamed, between two readings, leaves no other trace.
type labelGuard struct {
	column int
	cells  *array.StringBuilder
	labels map[string]bool
	// from is the first cell of the row being appended.
	from int
}

type labelGuards []labelGuard

func newLabelGuards(schema change.Schema, d definition, rows *change.Builder) (guards labelGuards) {
	for i, column := range d.Columns {
		if column.Codec.Array && !schema.Columns[i].Type.List {
			continue // its cells are whole arrays, not labels
		}
		builder := rows.Column(i)
		if list, ok := builder.(*array.ListBuilder); ok {
			builder = list.ValueBuilder()
		}
		if cells, ok := builder.(*array.StringBuilder); ok && column.Codec.Enum {
			guards = append(guards, labelGuard{column: i, cells: cells, labels: d.labels(column.Codec.OID)})
		}
	}
	return guards
}

// labels reads an enum's shapes, which are "type/oid@version=label".
func (d definition) labels(enum uint32) map[string]bool {
	labels, prefix := map[string]bool{}, strconv.FormatUint(uint64(enum), 10)+"/"
	for _, shape := range d.Shapes {
		if _, label, _ := strings.Cut(shape, "="); strings.HasPrefix(shape, prefix) {
			labels[label] = true
		}
	}
	return labels
}

func (g labelGuards) beginRow() {
	for i := range g {
		g[i].from = g[i].cells.Len()
	}
}

// stranger returns a column whose last row has a label that known lacks, or -1.
// known are the same table's guards.
func (g labelGuards) stranger(known labelGuards) int {
	for i, guard := range g {
		for cell := guard.from; cell < guard.cells.Len(); cell++ {
			if !guard.cells.IsNull(cell) && !known[i].labels[string(guard.cells.BinaryBuilder.Value(cell))] {
				return guard.column
			}
		}
	}
	return -1
}
