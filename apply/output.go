package apply

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/lake"
)

// sliceBytes is about how much is gathered for one write.
const sliceBytes = 2 << 20

// heir is a new row that takes unchanged values from a row in the lake.
type heir struct {
	ordinal  uint32
	position uint32
}

// bequest lists the heirs of one file's rows, and the columns they need.
type bequest struct {
	heirs   []heir
	columns map[int]bool
}

// output writes the new rows of a fold to one data file.
type output struct {
	schema change.Schema
	fold   *fold
	writer *lake.Writer
	// written holds the index of each row's key, in the file's order.
	written []uint32
}

// writeOwn writes rows whose values are all in the fold.
func (o *output) writeOwn(ordinals []uint32) error {
	size := 1
	for _, batch := range o.fold.batches {
		size += batch.Bytes
	}
	for slice := range slices.Chunk(ordinals, 1+sliceBytes*len(o.fold.cells)/size) {
		if err := o.write(slice, inheritance{}); err != nil {
			return err
		}
	}
	return nil
}

// inheritance is a run of old rows, and the one that each new row draws on.
type inheritance struct {
	columns map[int]arrow.Array
	rows    []int32
}

// writeHeirs writes rows as their old versions stream out of file, so that
// large values are never all in memory.
func (o *output) writeHeirs(ctx context.Context, branch *lake.Branch, file *lake.File, b *bequest) error {
	heirs := slices.SortedFunc(slices.Values(b.heirs), func(a, b heir) int { return cmp.Compare(a.position, b.position) })
	var columns []int
	for column := range o.schema.Stored() {
		if b.columns[column] || column == o.schema.UnrepresentableIndex() {
			columns = append(columns, column)
		}
	}
	return branch.Read(ctx, file, lake.Scan{
		Columns: columns,
		Wanted:  func(_, end uint32) bool { return len(heirs) > 0 && heirs[0].position < end },
		Visit: func(rows lake.Rows) error {
			var ordinals []uint32
			from := inheritance{columns: map[int]arrow.Array{}}
			for ; len(heirs) > 0 && heirs[0].position < rows.End(); heirs = heirs[1:] {
				ordinals = append(ordinals, heirs[0].ordinal)
				from.rows = append(from.rows, int32(heirs[0].position-rows.First))
			}
			for i, column := range columns {
				from.columns[column] = rows.Columns[i]
			}
			return o.write(ordinals, from)
		},
	})
}

func (o *output) write(ordinals []uint32, from inheritance) (err error) {
	if len(ordinals) == 0 {
		return nil
	}
	own := make([]cell, len(ordinals))
	var partial []int
	for i, ordinal := range ordinals {
		own[i] = o.fold.cells[ordinal]
		o.written = append(o.written, o.fold.keyIndex[ordinal])
		if !o.fold.complete(ordinal) {
			partial = append(partial, i)
		}
	}
	originalsColumn := o.schema.UnrepresentableIndex()
	columns := make([]arrow.Array, originalsColumn+1)
	patches := map[int][]cell{}
	for column := range columns {
		cells := own
		if slices.ContainsFunc(partial, func(i int) bool { return o.fold.unchanged(ordinals[i], column) }) {
			cells = o.resolve(ordinals, column, from)
			patches[column] = cells
		}
		columns[column] = gather(o.sources(column, from), cells)
		defer columns[column].Release()
	}
	if originals := o.sources(originalsColumn, from); len(patches) > 0 && slices.ContainsFunc(originals, hasValue) {
		if columns[originalsColumn], err = o.mergeOriginals(originals, own, patches); err != nil {
			return err
		}
	}
	return o.writer.Write(columns)
}

func hasValue(column arrow.Array) bool { return column.NullN() < column.Len() }

// sources lists a column of every batch, and last that of the old rows.
func (o *output) sources(column int, from inheritance) []arrow.Array {
	sources := o.fold.column(column)
	if old := from.columns[column]; old != nil {
		sources = append(sources, old)
	}
	return sources
}

// resolve finds the cell that holds each row's value of column.
func (o *output) resolve(ordinals []uint32, column int, from inheritance) []cell {
	cells := make([]cell, len(ordinals))
	for i, ordinal := range ordinals {
		if origin := o.fold.trace(ordinal, column); origin.inRun {
			cells[i] = o.fold.cells[origin.ordinal]
		} else {
			cells[i] = cell{int32(len(o.fold.batches)), from.rows[i]}
		}
	}
	return cells
}

// mergeOriginals builds the column of unrepresentable values for rows whose
// values come from several places: each entry goes where its value goes.
func (o *output) mergeOriginals(sources []arrow.Array, own []cell, patches map[int][]cell) (arrow.Array, error) {
	merged := array.NewStringBuilder(change.Memory)
	for i, c := range own {
		originals, err := change.OriginalsAt(sources[c.source], int(c.row))
		if err != nil {
			return nil, err
		}
		for column, cells := range patches {
			inherited, err := change.OriginalsAt(sources[cells[i].source], int(cells[i].row))
			if err != nil {
				return nil, err
			}
			name := o.schema.Columns[column].Name
			if text, ok := inherited[name]; ok {
				originals = originals.With(name, text)
			}
		}
		originals.AppendTo(merged)
	}
	return merged.NewArray(), nil
}
