package apply

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/berglift/berglift/lake"
)

// Every rewrite leaves fewer files or fewer deleted rows than it took, so
// compaction of a table that does not change comes to an end.
const (
	// A file is small below smallShare of a full one. Small files fall into
	// tiers, each tierRatio times smaller than the one above.
	smallShare = 0.25
	tierRatio  = 8
	lowestTier = 3

	// One compaction takes about this much, to end soon and in bounded memory.
	compactionShare = 2.0
	compactionFiles = 4096
	// compactionRows counts deleted rows too.
	compactionRows = 8 * fileRows
)

// policy says when files are worth rewriting.
type policy struct {
	// tierFiles of one tier and partition are merged.
	tierFiles int
	// The most deleted files are rewritten while the deleted rows are more than
	// waste of their partition's.
	waste float64
}

var (
	thorough = policy{tierFiles: tierRatio, waste: 0.2}
	// sparing leaves the processor to a pipeline that is behind.
	sparing = policy{tierFiles: 8 * tierRatio, waste: 0.6}
)

// candidate is a file with the figures that the policy goes by.
type candidate struct {
	*lake.File
	deleted int64
	// share is how much of a full file its live rows would fill.
	share float64
}

func (c candidate) waste() float64 { return float64(c.deleted) / float64(c.Rows) }

func fullness(file *lake.File) float64 {
	return max(float64(file.Bytes)/fileBytes, float64(file.Rows)/fileRows)
}

// choose returns the files to rewrite, those of a partition together.
func (p policy) choose(files []*lake.File) (chosen []*lake.File) {
	partitions := map[string][]candidate{}
	for _, file := range files {
		live := file.LiveRows()
		share := float64(live) / float64(file.Rows) * fullness(file)
		partitions[file.Partition.Key] = append(partitions[file.Partition.Key], candidate{file, file.Rows - live, share})
	}
	// The most crowded partitions come first.
	crowded := slices.SortedFunc(maps.Values(partitions), func(a, b []candidate) int { return len(b) - len(a) })
	share, rows := 0.0, int64(0)
	for _, candidates := range crowded {
		for i, c := range p.chooseWithin(candidates) {
			if share >= compactionShare || rows >= compactionRows || len(chosen) >= compactionFiles && (i == 0 || i >= compactionFiles) {
				return chosen
			}
			chosen, share, rows = append(chosen, c.File), share+c.share, rows+c.Rows
		}
	}
	return chosen
}

// chooseWithin returns a partition's files that are due, oldest first, which
// keeps a load's keys in order.
func (p policy) chooseWithin(candidates []candidate) []candidate {
	due, tiers := map[*lake.File]bool{}, map[int][]candidate{}
	var rows, deleted int64
	for _, c := range candidates {
		rows, deleted = rows+c.Rows, deleted+c.deleted
		if c.share < smallShare {
			tier := int(min(lowestTier, math.Log(smallShare/c.share)/math.Log(tierRatio)))
			tiers[tier] = append(tiers[tier], c)
		}
	}
	for _, tier := range tiers {
		for _, c := range tier {
			due[c.File] = len(tier) >= p.tierFiles
		}
	}
	for _, c := range slices.SortedFunc(slices.Values(candidates), func(a, b candidate) int { return cmp.Compare(b.waste(), a.waste()) }) {
		mostlyDeleted := c.waste() > max(0.5, p.waste) && fullness(c.File) >= smallShare/tierRatio
		if mostlyDeleted || float64(deleted) > p.waste*float64(rows) && deleted >= leastWaste {
			due[c.File], rows, deleted = true, rows-c.deleted, deleted-c.deleted
		}
	}
	return slices.DeleteFunc(candidates, func(c candidate) bool { return !due[c.File] })
}

// leastWaste spares a small, hot table a rewrite after every commit.
const leastWaste = 1000
