package lake

import (
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/table/dv"

	"github.com/berglift/berglift/change"
)

// File is a data file with its deleted rows.
type File struct {
	Path string
	Rows int64

	size    int64
	deleted *dv.RoaringPositionBitmap
	// uncommitted is the manifest entry of a file that no snapshot has yet.
	uncommitted iceberg.DataFile
	// vector is the committed deletion vector; dirty says that it is behind.
	vector iceberg.DataFile
	dirty  bool
	// The manifests that list the file and its vector.
	manifest, vectorManifest string
}

// Live reports whether the row at position has not been deleted.
func (f *File) Live(position uint32) bool { return !f.deleted.Contains(uint64(position)) }

// Delete removes the row at position, from the next commit on.
func (f *File) Delete(position uint32) {
	f.deleted.Set(uint64(position))
	f.dirty = true
}

// LiveRows counts the rows that have not been deleted.
func (f *File) LiveRows() int64 { return f.Rows - f.deleted.Cardinality() }

// Branch is the live files of one ref, with the edits that the next commit
// will make. Only NewWriter is safe for concurrent use.
type Branch struct {
	table *Table
	ref   Ref
	// parent is nil on a branch that starts from nothing.
	parent    *int64
	schema    *iceberg.Schema
	newSchema bool
	manifests []iceberg.ManifestFile
	files     []*File
	// dropped holds the files that the next commit removes.
	dropped []*File
}

// Open reads the files of a ref on which this pipeline committed rows of the
// given schema.
func (t *Table) Open(ref Ref, schema change.Schema) (*Branch, error) {
	if err := t.version.verifyHead(ref); err != nil {
		return nil, err
	}
	head := t.version.SnapshotByName(string(ref))
	b := &Branch{table: t, ref: ref, parent: &head.SnapshotID, schema: t.version.schemaOn(ref, head)}
	if !fits(b.schema, schema) {
		return nil, fmt.Errorf("%w: its columns differ", ErrChanged)
	}
	if err := b.readFiles(head); err != nil {
		return nil, fmt.Errorf("read snapshot %d: %w", head.SnapshotID, err)
	}
	return b, nil
}

func (v version) schemaOn(ref Ref, head *table.Snapshot) *iceberg.Schema {
	if ref == Main || head.SchemaID == nil {
		return v.CurrentSchema()
	}
	for _, schema := range v.Schemas() {
		if schema.ID == *head.SchemaID {
			return schema
		}
	}
	return nil
}

// Stage starts an empty staging branch. Its first commit replaces whatever an
// earlier load left there.
func (t *Table) Stage(schema change.Schema) *Branch {
	b := &Branch{table: t, ref: Staging}
	b.schema, b.newSchema = schemaFor(schema, t.version.Metadata)
	return b
}

func (b *Branch) readFiles(head *table.Snapshot) (err error) {
	if b.manifests, err = head.Manifests(b.table.files); err != nil {
		return err
	}
	byPath := map[string]*File{}
	err = b.eachEntry(iceberg.ManifestContentData, func(manifest string, entry iceberg.DataFile) error {
		file := newFile(entry)
		file.manifest = manifest
		b.files, byPath[file.Path] = append(b.files, file), file
		return nil
	})
	if err != nil {
		return err
	}
	return b.eachEntry(iceberg.ManifestContentDeletes, func(manifest string, entry iceberg.DataFile) (err error) {
		if entry.FileFormat() != iceberg.PuffinFile || entry.ReferencedDataFile() == nil {
			return fmt.Errorf("%w: %s is not a deletion vector", ErrChanged, entry.FilePath())
		}
		if file := byPath[*entry.ReferencedDataFile()]; file != nil {
			file.vector, file.vectorManifest = entry, manifest
			file.deleted, err = dv.ReadDV(b.table.files, entry)
		}
		return err
	})
}

func newFile(entry iceberg.DataFile) *File {
	return &File{Path: entry.FilePath(), Rows: entry.Count(), size: entry.FileSizeBytes(), deleted: dv.NewRoaringPositionBitmap()}
}

// eachEntry visits the live entries of the manifests of one kind.
func (b *Branch) eachEntry(content iceberg.ManifestContent, visit func(manifest string, entry iceberg.DataFile) error) error {
	for _, manifest := range b.manifests {
		if manifest.ManifestContent() != content {
			continue
		}
		for entry, err := range manifest.Entries(b.table.files, true) {
			if err == nil {
				err = visit(manifest.FilePath(), entry.DataFile())
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// SnapshotID is the branch's last commit, or 0.
func (b *Branch) SnapshotID() int64 {
	if b.parent == nil {
		return 0
	}
	return *b.parent
}

// Files lists the live files. The slice is valid until the next edit or commit.
func (b *Branch) Files() []*File { return b.files }

// Add makes a file that a Writer finished part of the next commit.
func (b *Branch) Add(file *File) { b.files = append(b.files, file) }

// Clear removes every row, from the next commit on.
func (b *Branch) Clear() {
	b.dropped, b.files = append(b.dropped, b.files...), nil
}

// dropDead moves the files with no row left to dropped.
func (b *Branch) dropDead() {
	var live []*File
	for _, file := range b.files {
		if file.dirty && file.LiveRows() == 0 {
			b.dropped = append(b.dropped, file)
		} else {
			live = append(live, file)
		}
	}
	b.files = live
}
