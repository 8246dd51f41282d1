package apply

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/berglift/berglift/lake"
)

const (
	// A data file is full at fileBytes, or at fileRows, whose keys must be
	// sorted in memory.
	fileBytes = 128 << 20
	fileRows  = 2 << 20
	// finishers is how many files are made durable at once.
	finishers = 8

	// Rows beyond these sizes are sorted through the disk.
	mergeSortBytes = 64 << 20
	rangeSortBytes = 16 << 20
)

// Output writes rows to data files by partition, and indexes them.
type Output struct {
	merger      *Merger
	shape       *lake.Shape
	options     lake.FileOptions
	partitioner *lake.Partitioner
	// sorter is nil where rows can be written as they come.
	sorter *sorter
	// placed, if set, is given the last column of the rows, which is not
	// stored, in the order in which they are.
	placed func(arrow.Array)

	writer    *lake.Writer
	partition *lake.Partition
	rows      int
	finishing errgroup.Group
	// unindexed has a place for each file whose keys are in keys.
	unindexed []*finished
	keys      *keyList

	files []*lake.File
	runs  []*run
}

type finished struct{ file *lake.File }

func (m *Merger) newOutput(options lake.FileOptions, sortBytes int) *Output {
	shape := m.branch.Shape
	o := &Output{merger: m, shape: shape, options: options, partitioner: shape.NewPartitioner(), keys: &keyList{}}
	o.finishing.SetLimit(finishers)
	var order []lake.SortColumn
	if options.Sorted {
		order = shape.Sort()
	}
	if !o.partitioner.Single() || len(order) > 0 {
		o.sorter = newSorter(o.partitioner, order, m.index.dir, sortBytes)
	}
	return o
}

// Write takes rows in any order, and does not keep them.
func (o *Output) Write(columns []arrow.Array) error {
	switch {
	case columns[0].Len() == 0:
		return nil
	case o.sorter != nil:
		return o.sorter.add(columns)
	}
	return o.store(o.partitioner.Partition(0), columns)
}

// store appends rows of one partition to the open file.
func (o *Output) store(partition *lake.Partition, columns []arrow.Array) error {
	if o.writer != nil && (o.partition.Key != partition.Key || o.rows >= fileRows || o.writer.Bytes() >= fileBytes) {
		if err := o.endFile(runKeys); err != nil {
			return err
		}
	}
	if o.writer == nil {
		o.options.Partition = partition
		o.writer, o.partition, o.rows = o.shape.NewWriter(o.options), partition, 0
	}
	if last := len(columns) - 1; o.placed != nil {
		o.placed(columns[last])
		columns = columns[:last]
	}
	o.rows += columns[0].Len()
	schema := o.merger.schema
	return errors.Join(appendKeys(o.keys, schema, schema.KeysOf(columns), 0), o.writer.Write(columns))
}

// endFile finishes the open file in the background, and writes a run if at
// least so many keys have gathered.
func (o *Output) endFile(keys int) error {
	writer, result := o.writer, &finished{}
	o.writer, o.unindexed = nil, append(o.unindexed, result)
	o.finishing.Go(func() (err error) {
		result.file, err = writer.Finish()
		return err
	})
	if o.keys.count < keys {
		return nil
	}
	if err := o.finishing.Wait(); err != nil {
		return err
	}
	var files []*lake.File
	for _, result := range o.unindexed {
		files = append(files, result.file)
	}
	r, err := writeRun(o.merger.index.dir, files, o.keys)
	if err != nil {
		return err
	}
	o.files, o.runs, o.unindexed, o.keys = append(o.files, files...), append(o.runs, r), nil, &keyList{}
	return nil
}

// Finish makes the files durable.
func (o *Output) Finish(ctx context.Context) error {
	if o.sorter != nil {
		if err := o.sorter.drain(ctx, o.store); err != nil {
			return err
		}
	}
	if o.writer == nil {
		return nil
	}
	return o.endFile(0)
}

// Add makes the finished files part of the branch's next commit.
func (o *Output) Add() {
	for _, file := range o.files {
		o.merger.branch.Add(file)
	}
	o.adoptRuns()
}

func (o *Output) adoptRuns() {
	o.merger.index.runs, o.runs = append(o.merger.index.runs, o.runs...), nil
}

// Abandon frees what was not added. Finished files are left to a sweep.
func (o *Output) Abandon() {
	_ = o.finishing.Wait()
	if o.writer != nil {
		o.writer.Abandon()
	}
	if o.sorter != nil {
		o.sorter.close()
	}
	for _, r := range o.runs {
		r.remove()
	}
	o.writer, o.runs = nil, nil
}
