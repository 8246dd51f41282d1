package apply_test

import (
	"slices"
	"testing"

	"github.com/berglift/berglift/change"
)

func TestRowsSortedThroughTheDiskMakeOneOrderedFileForEachPartition(t *testing.T) {
	t.Parallel()
	s := shapes()[1]
	r := newReplica(t, s, seeded(t, 0))
	must(t, r.branch.Arrange(t.Context(), change.Layout{
		FormatVersion: 3,
		Partition:     []change.PartitionField{{Column: "k0", Transform: "bucket[3]"}},
		Sort:          []change.SortField{{Column: "c0", Descending: true}},
	}))
	h := newHistory(s, r.random)
	must(t, r.merger.BeginLoad())
	output := r.merger.NewSpillingOutput()
	defer output.Abandon()
	for steps := range slices.Chunk(h.bulk(20_000), 7000) {
		must(t, output.Write(r.batch(steps).Columns))
	}
	must(t, output.Finish(t.Context()))
	output.Add()
	if len(r.branch.Files()) != 3 {
		t.Fatalf("3 partitions have %d files", len(r.branch.Files()))
	}
	for _, file := range r.branch.Files() {
		r.requireSorted(file)
	}
	r.merge(h.advance(50))
	must(t, r.branch.Publish(t.Context(), "published"))
	r.requirePublished(h)
}
