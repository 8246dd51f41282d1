// Package apply merges a table's changes into its branch of the lake: it keeps
// the last version of each key, deletes the old rows and writes the new. It
// also compacts the files that this leaves.
package apply

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/lake"
)

// ErrDiverged means that the changes cannot be completed from the table, which
// therefore has to be copied again.
var ErrDiverged = errors.New("an update left out a large value, and the row to take it from is not in the table")

// Merger edits one branch. Its edits take effect when the branch commits.
// After an error, neither it nor the branch may be used again.
type Merger struct {
	branch *lake.Branch
	schema change.Schema
	index  *index
	copies copies
}

// New returns a merger for a branch that equals the source at the point where
// the changes begin. It caches keys in cacheDir, which nothing else may use.
func New(branch *lake.Branch, schema change.Schema, cacheDir string) (*Merger, error) {
	if err := os.MkdirAll(cacheDir, 0o700); err != nil {
		return nil, fmt.Errorf("open the key cache: %w", err)
	}
	return &Merger{branch: branch, schema: schema, index: &index{branch: branch, schema: schema, dir: cacheDir}}, nil
}

// Close releases the key cache.
func (m *Merger) Close() { m.index.close() }

// Merge applies batches, which follow those of earlier calls in the log. It
// takes little more than their size in memory, and does not keep them.
func (m *Merger) Merge(ctx context.Context, batches []change.Batch) error {
	f, err := newFold(m.schema, batches)
	if err != nil {
		return err
	}
	if f.truncates {
		m.branch.Clear()
	}
	if f.keys.count == 0 {
		return nil
	}
	if err := m.index.complete(ctx); err != nil {
		return err
	}
	places := m.index.locate(f.keys)
	p := m.plan(f, places)
	if err := m.copies.lack(m.schema, f, p.lacking); err != nil {
		return err
	}
	if err := m.write(ctx, f, p); err != nil {
		return err
	}
	for _, old := range places {
		if old.file != nil {
			old.file.Delete(old.position)
		}
	}
	return m.index.mergeSmall(ctx)
}

// plan sorts the surviving changes by where their values come from.
type plan struct {
	own      []uint32
	bequests map[*lake.File]*bequest
	lacking  []uint32
}

func (m *Merger) plan(f *fold, places []place) plan {
	p := plan{own: make([]uint32, 0, len(f.last)), bequests: map[*lake.File]*bequest{}}
	for _, ordinal := range f.last {
		if !f.hasRow(ordinal) {
			continue
		}
		from, columns := m.inherited(f, ordinal)
		if len(columns) == 0 {
			p.own = append(p.own, ordinal)
			continue
		}
		key := f.keyIndex[from.ordinal]
		old := places[key]
		if from.lost || old.file == nil || from.moved && m.copies.include(f.keys.at(int(key))) {
			p.lacking = append(p.lacking, ordinal)
			continue
		}
		p.bequeath(old, ordinal, columns)
	}
	return p
}

// inherited lists the columns of a row that no change in the fold sets. They
// all come from the same old row.
func (m *Merger) inherited(f *fold, ordinal uint32) (from origin, columns []int) {
	if f.complete(ordinal) {
		return from, nil
	}
	for column := range m.schema.Columns {
		if origin := f.trace(ordinal, column); !origin.inRun {
			from, columns = origin, append(columns, column)
		}
	}
	return from, columns
}

func (p plan) bequeath(old place, ordinal uint32, columns []int) {
	b := p.bequests[old.file]
	if b == nil {
		b = &bequest{columns: map[int]bool{}}
		p.bequests[old.file] = b
	}
	b.heirs = append(b.heirs, heir{ordinal, old.position})
	for _, column := range columns {
		b.columns[column] = true
	}
}

func (m *Merger) write(ctx context.Context, f *fold, p plan) error {
	out := m.newOutput(lake.FileOptions{}, mergeSortBytes)
	defer out.Abandon()
	rows := &assembly{schema: m.schema, fold: f, out: out}
	if err := rows.writeOwn(p.own); err != nil {
		return err
	}
	for file, b := range p.bequests {
		if err := rows.writeHeirs(ctx, m.branch, file, b); err != nil {
			return err
		}
	}
	if err := out.Finish(ctx); err != nil {
		return err
	}
	out.Add()
	return nil
}

// BeginLoad readies the merger for outputs from NewOutput.
func (m *Merger) BeginLoad() error { return m.index.open() }

// NewOutput starts the files of one copied range, whose keys the branch does
// not have. Outputs may be written at once, but only one Add at a time.
func (m *Merger) NewOutput() *Output {
	return m.newOutput(lake.FileOptions{Sorted: true}, rangeSortBytes)
}
