package lake_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/lake"
)

// The column has the name of one that row lineage adds.
var oneColumn = change.Schema{Columns: []change.Column{{Name: "_row_id", Type: change.Type{Kind: change.String}}}, Key: []int{0}}

type history struct {
	t *testing.T
	*lake.Branch
	table *lake.Table
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHistory(t *testing.T, layout change.Layout) *history {
	dir := t.TempDir()
	l := lake.New(lake.Config{Catalog: filepath.Join(dir, "catalog.db"), Warehouse: dir})
	t.Cleanup(func() { check(t, l.Close()) })
	created, err := l.Create(t.Context(), change.Name{Schema: "s", Table: "t"}, "test", oneColumn, 3)
	check(t, err)
	h := &history{t: t, table: created, Branch: created.Stage(oneColumn)}
	layout.FormatVersion = 3
	check(t, h.Arrange(t.Context(), layout))
	check(t, h.Publish(t.Context(), "first"))
	return h
}

func batchOf(values ...*string) change.Batch {
	builder := change.NewBuilder(oneColumn)
	for _, value := range values {
		if value == nil {
			builder.Column(0).AppendNull()
		} else {
			builder.Column(0).(*array.StringBuilder).Append(*value)
		}
		builder.EndRow(change.Insert, change.Commit{}, 0)
	}
	return builder.Take()
}

func (h *history) write() *lake.File {
	writer := h.NewWriter(lake.FileOptions{Partition: h.NewPartitioner().Partition(0)})
	check(h.t, writer.Write(batchOf(new("row")).Columns))
	file, err := writer.Finish()
	check(h.t, err)
	return file
}

// overwrite commits one new file in place of all others.
func (h *history) overwrite() *lake.File {
	file := h.write()
	h.Clear()
	h.Add(file)
	check(h.t, h.Commit(h.t.Context(), "next"))
	return file
}

func (h *history) metadata() table.Metadata {
	content, err := os.ReadFile(local(h.table.MetadataLocation()))
	check(h.t, err)
	metadata, err := table.ParseMetadataBytes(content)
	check(h.t, err)
	return metadata
}

func local(location string) string { return strings.TrimPrefix(location, "file://") }

func exists(location string) bool {
	_, err := os.Stat(local(location))
	return err == nil
}

func TestHourlyRestorePointsOutliveRecentSnapshotsAndThenGo(t *testing.T) {
	h, keep := newHistory(t, change.Layout{}), lake.Retention{Snapshots: 2, RestorePoints: 3 * time.Hour}
	start := time.Now().Truncate(time.Hour)
	for minutes := 0; minutes < 6*60; minutes += 20 {
		h.overwrite()
		check(t, h.Expire(t.Context(), keep, start.Add(time.Duration(minutes)*time.Minute)))
	}
	var want []string
	for hour := 3; hour < 6; hour++ {
		want = append(want, start.Add(time.Duration(hour)*time.Hour).UTC().Format("berglift_2006_01_02_15h"))
	}
	refs := slices.Sorted(maps.Keys(maps.Collect(h.metadata().Refs())))
	if kept := len(h.metadata().Snapshots()); !slices.Equal(refs, append(want, "main")) || kept != 5 {
		t.Errorf("%d snapshots are kept, with the refs %v", kept, refs)
	}

	// An idle table is tagged once more, and not every hour.
	for hour := 6; hour < 8; hour++ {
		check(t, h.Expire(t.Context(), keep, start.Add(time.Duration(hour)*time.Hour)))
	}
	if refs := maps.Collect(h.metadata().Refs()); len(refs) != 3 {
		t.Errorf("an idle table has the refs %v", refs)
	}
}

func TestSweepDeletesOnlyOurUnreachableFilesAfterTheirGrace(t *testing.T) {
	h := newHistory(t, change.Layout{})
	firstMetadata, expired := h.table.MetadataLocation(), h.overwrite()
	for range 12 {
		h.overwrite()
	}
	previous, live, orphan := h.overwrite(), h.overwrite(), h.write()
	others := []string{h.table.Location() + "/data/00000-theirs.parquet", h.table.Location() + "/metadata/00000-other-table.metadata.json"}
	for _, location := range others {
		check(t, os.WriteFile(local(location), []byte("{}"), 0o600))
	}
	check(t, h.Expire(t.Context(), lake.Retention{Snapshots: 2}, time.Now()))
	time.Sleep(2 * time.Millisecond) // names tell time in milliseconds

	first := h.NewSweep()
	inFlight := h.write()
	condemned, err := first.Run(t.Context(), nil, time.Hour)
	check(t, err)
	h.Add(inFlight)
	check(t, h.Commit(t.Context(), "next"))
	condemned, err = h.NewSweep().Run(t.Context(), condemned, time.Hour)
	doomed := []string{expired.Path, orphan.Path, firstMetadata}
	if check(t, err); slices.ContainsFunc(doomed, func(location string) bool { return !exists(location) }) {
		t.Fatal("a file went before its grace was over")
	}

	for location, since := range condemned {
		condemned[location] = since.Add(-time.Hour)
	}
	_, err = h.NewSweep().Run(t.Context(), condemned, time.Hour)
	check(t, err)
	for _, location := range slices.Concat(doomed, others, []string{previous.Path, live.Path, inFlight.Path}) {
		if exists(location) == slices.Contains(doomed, location) {
			t.Errorf("%s: exists is %t", location, exists(location))
		}
	}
}

func TestManifestsStayFew(t *testing.T) {
	h := newHistory(t, change.Layout{})
	for range 40 {
		h.Add(h.write())
		check(t, h.Commit(t.Context(), "next"))
	}
	manifests, err := h.metadata().CurrentSnapshot().Manifests(iceio.LocalFS{})
	if check(t, err); len(manifests) > 12 {
		t.Errorf("40 commits left %d manifests", len(manifests))
	}
}

func TestLineageKeepsClearOfAColumnWithItsName(t *testing.T) {
	h := newHistory(t, change.Layout{})
	old := h.overwrite()
	writer := h.NewWriter(lake.FileOptions{Partition: old.Partition, Lineage: true})
	check(t, h.Read(t.Context(), old, lake.Scan{Lineage: true, Visit: func(rows lake.Rows) error { return writer.Write(rows.Columns) }}))
	if file, err := writer.Finish(); err != nil || file.Rows != 1 {
		t.Fatalf("got %+v, %v", file, err)
	}
}

func TestNullIsAPartitionOfItsOwn(t *testing.T) {
	partitioner := newHistory(t, change.Layout{Partition: []change.PartitionField{{Column: "_row_id", Transform: "identity"}}}).NewPartitioner()
	keys := map[string]bool{}
	for _, number := range partitioner.Assign(batchOf(nil, new("<nil>"), new(""), new("null")).Columns) {
		keys[partitioner.Partition(number).Key] = true
	}
	if len(keys) != 4 {
		t.Errorf("four values fall into %v", keys)
	}
}
