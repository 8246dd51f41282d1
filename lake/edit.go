package lake

import (
	"context"
	"math/bits"

	"github.com/apache/iceberg-go"
)

const (
	// A manifest is full at manifestEntries. Smaller ones are merged when
	// 1<<manifestTierBits of them are of about one size.
	manifestEntries  = 4096
	manifestTierBits = 3
)

// manifestKind is what the entries of one manifest must have in common.
type manifestKind struct {
	content iceberg.ManifestContent
	specID  int
}

func kindOf(manifest iceberg.ManifestFile) manifestKind {
	return manifestKind{manifest.ManifestContent(), int(manifest.PartitionSpecID())}
}

// edit is what a commit does to the manifests.
type edit struct {
	added map[manifestKind][]iceberg.DataFile
	// removed holds the data files whose entries go, by the kind of entry.
	removed map[iceberg.ManifestContent]map[string]bool
	// stale holds the manifests that are written anew.
	stale map[string]bool
}

// planEdit writes the deletes that changed, and says what the manifests need.
func (b *Branch) planEdit(ctx context.Context) (*edit, error) {
	e := &edit{
		added: map[manifestKind][]iceberg.DataFile{}, stale: map[string]bool{},
		removed: map[iceberg.ManifestContent]map[string]bool{iceberg.ManifestContentData: {}, iceberg.ManifestContentDeletes: {}},
	}
	b.drop(func(file *File) bool { return file.dirty && file.LiveRows() == 0 })
	for _, file := range b.dropped {
		if file.uncommitted == nil {
			e.removed[iceberg.ManifestContentData][file.Path], e.stale[file.manifest] = true, true
		}
		e.removeDeletes(file)
	}
	for _, stray := range b.strays {
		e.removed[iceberg.ManifestContentDeletes][stray.subject], e.stale[stray.manifest] = true, true
	}
	b.strays = nil
	var dirty []*File
	for _, file := range b.files {
		if file.uncommitted != nil {
			e.add(iceberg.ManifestContentData, file.uncommitted)
		}
		if file.dirty {
			e.removeDeletes(file)
			dirty, file.dirty = append(dirty, file), false
		}
	}
	deletes, err := b.writeDeletes(ctx, dirty)
	if err != nil {
		return nil, err
	}
	for _, entry := range deletes {
		e.add(iceberg.ManifestContentDeletes, entry)
	}
	e.mergeSmall(b.manifests)
	return e, nil
}

func (e *edit) add(content iceberg.ManifestContent, entry iceberg.DataFile) {
	kind := manifestKind{content, int(entry.SpecID())}
	e.added[kind] = append(e.added[kind], entry)
}

func (e *edit) removeDeletes(file *File) {
	for _, old := range file.deleteFiles {
		e.removed[iceberg.ManifestContentDeletes][file.Path], e.stale[old.manifest] = true, true
	}
	file.deleteFiles = nil
}

func (e *edit) mergeSmall(manifests []iceberg.ManifestFile) {
	type tier struct {
		manifestKind
		size int
	}
	tiers := map[tier][]string{}
	for _, manifest := range manifests {
		if entries := liveEntries(manifest); 0 < entries && entries < manifestEntries/2 && !e.stale[manifest.FilePath()] {
			t := tier{kindOf(manifest), (bits.Len(uint(entries)) - 1) / manifestTierBits}
			tiers[t] = append(tiers[t], manifest.FilePath())
		}
	}
	for _, paths := range tiers {
		if len(paths) >= 1<<manifestTierBits {
			for _, path := range paths {
				e.stale[path] = true
			}
		}
	}
}

func liveEntries(manifest iceberg.ManifestFile) int32 {
	return manifest.AddedDataFiles() + manifest.ExistingDataFiles()
}

func (e *edit) eachAdded(content iceberg.ManifestContent) (entries []iceberg.DataFile) {
	for kind, added := range e.added {
		if kind.content == content {
			entries = append(entries, added...)
		}
	}
	return entries
}
