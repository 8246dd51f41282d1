package apply_test

import (
	"cmp"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/lake"
)

// drawLayout gives a layout of few partitions, or often the plain one.
func drawLayout(schema change.Schema, format int, random *rand.Rand) change.Layout {
	layout := change.Layout{FormatVersion: format}
	for _, index := range random.Perm(len(schema.Columns)) {
		column := schema.Columns[index]
		switch {
		case column.Type.List:
		case len(layout.Partition) < 2 && random.IntN(3) == 0:
			layout.Partition = append(layout.Partition, change.PartitionField{Column: column.Name, Transform: coarseTransform(column.Type.Kind, random)})
			if lake.CheckLayout(layout, schema) != nil {
				layout.Partition = layout.Partition[:1] // two kinds of decimal
			}
		case len(layout.Sort) < 2 && random.IntN(3) == 0:
			layout.Sort = append(layout.Sort, change.SortField{Column: column.Name, Descending: random.IntN(2) == 0, NullsLast: random.IntN(2) == 0})
		}
	}
	return layout
}

func coarseTransform(kind change.Kind, random *rand.Rand) string {
	options := map[change.Kind][]string{
		change.Boolean: {"identity"}, change.Float: {"void"}, change.Double: {"void"},
		change.Int: {"truncate[1000000]"}, change.Decimal: {"truncate[1000000]", "bucket[2]"},
		change.String: {"truncate[1]", "bucket[3]"}, change.Binary: {"truncate[1]"},
		change.Timestamp: {"year", "month", "day", "hour"}, change.TimestampTZ: {"day", "hour"},
	}[kind]
	if options == nil {
		return "bucket[2]"
	}
	return options[random.IntN(len(options))]
}

// requireSorted checks a file's order by the first sort column, where the test
// can compare its values itself.
func (r *replica) requireSorted(file *lake.File) {
	if len(r.branch.Sort()) == 0 {
		return
	}
	by := r.branch.Sort()[0]
	var last arrow.Array
	must(r.t, r.branch.Read(r.t.Context(), file, lake.Scan{Columns: []int{by.Index}, Visit: func(rows lake.Rows) error {
		for row := range rows.Columns[0].Len() {
			next := array.NewSlice(rows.Columns[0], int64(row), int64(row)+1)
			if last != nil && compareCells(last, next, by.SortField) > 0 {
				r.t.Fatalf("under %+v, %v comes before %v", by, last, next)
			}
			last = next
		}
		return nil
	}}))
}

func compareCells(a, b arrow.Array, by change.SortField) (order int) {
	if a.NullN() != b.NullN() {
		if order = b.NullN() - a.NullN(); by.NullsLast {
			return -order
		}
		return order
	}
	switch x := a.(type) {
	case *array.Int64:
		order = cmp.Compare(x.Value(0), b.(*array.Int64).Value(0))
	case *array.Float64:
		order = cmp.Compare(x.Value(0), b.(*array.Float64).Value(0))
	case *array.Decimal128:
		order = x.Value(0).Cmp(b.(*array.Decimal128).Value(0))
	case *array.String:
		order = cmp.Compare(x.Value(0), b.(*array.String).Value(0))
	case *array.Binary:
		order = cmp.Compare(x.ValueString(0), b.(*array.Binary).ValueString(0))
	}
	if a.NullN() > 0 {
		return 0
	}
	if by.Descending {
		return -order
	}
	return order
}
