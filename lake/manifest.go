package lake

import (
	"bytes"
	"context"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table/dv"
)

// manifestEdit is what a commit does to the manifests of one kind.
type manifestEdit struct {
	content iceberg.ManifestContent
	added   []iceberg.DataFile
	// removed holds the paths of the data files whose entries go.
	removed map[string]bool
	// stale holds the manifests that list those entries.
	stale map[string]bool
}

func newManifestEdit(content iceberg.ManifestContent) *manifestEdit {
	return &manifestEdit{content: content, removed: map[string]bool{}, stale: map[string]bool{}}
}

func (e *manifestEdit) remove(file *File, manifest string) {
	if manifest != "" {
		e.removed[file.Path], e.stale[manifest] = true, true
	}
}

// subject is the data file that an entry stands for or deletes from.
func subject(entry iceberg.DataFile) string {
	if referenced := entry.ReferencedDataFile(); referenced != nil {
		return *referenced
	}
	return entry.FilePath()
}

// planEdits writes the vectors that changed, and says what the manifests need.
func (b *Branch) planEdits(ctx context.Context) (data, deletes *manifestEdit, err error) {
	data, deletes = newManifestEdit(iceberg.ManifestContentData), newManifestEdit(iceberg.ManifestContentDeletes)
	for _, file := range b.dropped {
		data.remove(file, file.manifest)
		deletes.remove(file, file.vectorManifest)
	}
	vectors := dv.NewDVWriter(b.table.files, func(int32) *iceberg.PartitionSpec { return iceberg.UnpartitionedSpec })
	for _, file := range b.files {
		if file.uncommitted != nil {
			data.added = append(data.added, file.uncommitted)
		}
		if file.dirty {
			// A data file has at most one vector, which holds all its deletes.
			deletes.remove(file, file.vectorManifest)
			file.deleted.RunLengthEncode()
			vectors.Load(file.Path, file.deleted, 0, nil)
		}
	}
	deletes.added, err = vectors.Flush(ctx, b.table.newLocation("data", "-deletes.puffin"))
	return data, deletes, err
}

// writeManifest carries out edit in one new manifest, which takes the place of
// the stale ones, and notes in each file where it is listed now. It returns
// nil if there is nothing to do.
func (b *Branch) writeManifest(edit *manifestEdit, snapshotID int64) (iceberg.ManifestFile, error) {
	if len(edit.added)+len(edit.stale) == 0 {
		return nil, nil
	}
	var content bytes.Buffer
	writer, err := iceberg.NewManifestWriter(FormatVersion, &content, *iceberg.UnpartitionedSpec, b.schema, snapshotID,
		iceberg.WithManifestWriterContent(edit.content))
	if err != nil {
		return nil, err
	}
	listed, err := b.carryOver(edit, writer)
	if err != nil {
		return nil, err
	}
	for _, entry := range edit.added {
		if err := writer.Add(iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &snapshotID, nil, nil, entry)); err != nil {
			return nil, err
		}
		listed[subject(entry)] = entry
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	location := b.table.newLocation("metadata", "-m.avro")
	if err := b.table.files.WriteFile(location, content.Bytes()); err != nil {
		return nil, err
	}
	b.noteListed(edit.content, location, listed)
	return writer.ToManifestFile(location, int64(content.Len()))
}

// carryOver copies the live entries of the stale manifests to writer, and
// returns those that stay, by data file.
func (b *Branch) carryOver(edit *manifestEdit, writer *iceberg.ManifestWriter) (map[string]iceberg.DataFile, error) {
	kept := map[string]iceberg.DataFile{}
	for _, manifest := range b.manifests {
		if !edit.stale[manifest.FilePath()] {
			continue
		}
		for entry, err := range manifest.Entries(b.table.files, true) {
			if err != nil {
				return nil, err
			}
			if path := subject(entry.DataFile()); edit.removed[path] {
				err = writer.Delete(entry)
			} else {
				kept[path], err = entry.DataFile(), writer.Existing(entry)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return kept, nil
}

func (b *Branch) noteListed(content iceberg.ManifestContent, manifest string, listed map[string]iceberg.DataFile) {
	for _, file := range b.files {
		entry, ok := listed[file.Path]
		switch {
		case !ok:
		case content == iceberg.ManifestContentData:
			file.manifest, file.uncommitted = manifest, nil
		default:
			file.vectorManifest, file.vector, file.dirty = manifest, entry, false
		}
	}
}

// rewriteManifests returns the branch's manifests after the edits.
func (b *Branch) rewriteManifests(snapshotID int64, edits ...*manifestEdit) ([]iceberg.ManifestFile, error) {
	var manifests []iceberg.ManifestFile
	for _, edit := range edits {
		for _, manifest := range b.manifests {
			live := manifest.HasAddedFiles() || manifest.HasExistingFiles()
			if manifest.ManifestContent() == edit.content && live && !edit.stale[manifest.FilePath()] {
				manifests = append(manifests, manifest)
			}
		}
		written, err := b.writeManifest(edit, snapshotID)
		if err != nil {
			return nil, err
		}
		if written != nil {
			manifests = append(manifests, written)
		}
	}
	return manifests, nil
}
