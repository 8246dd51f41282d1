package lake

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// writeSnapshot writes all that the branch's edits need short of the commit,
// and moves the branch to the result. The snapshot's parent is parent.
func (b *Branch) writeSnapshot(ctx context.Context, parent *int64, checkpoint string) (*table.Snapshot, error) {
	metadata := b.table.version
	firstRowID := metadata.NextRowID()
	snapshot := &table.Snapshot{
		SnapshotID:       rand.Int64N(1<<63-1) + 1,
		ParentSnapshotID: parent,
		SequenceNumber:   metadata.LastSequenceNumber() + 1,
		// Catalogs refuse a snapshot from before the last one.
		TimestampMs: max(time.Now().UnixMilli(), metadata.LastUpdatedMillis()),
		SchemaID:    &b.schema.ID,
		FirstRowID:  &firstRowID,
	}
	b.dropDead()
	data, deletes, err := b.planEdits(ctx)
	if err != nil {
		return nil, err
	}
	manifests, err := b.rewriteManifests(snapshot.SnapshotID, data, deletes)
	if err != nil {
		return nil, err
	}
	if err := b.writeManifestList(snapshot, manifests); err != nil {
		return nil, err
	}
	snapshot.Summary = b.summarize(data, deletes)
	snapshot.Summary.Properties[checkpointProperty] = checkpoint
	b.parent = &snapshot.SnapshotID
	return snapshot, nil
}

func (b *Branch) writeManifestList(snapshot *table.Snapshot, manifests []iceberg.ManifestFile) error {
	var content bytes.Buffer
	writer, err := iceberg.NewManifestListWriterV3(&content, snapshot.SnapshotID, snapshot.SequenceNumber, *snapshot.FirstRowID, snapshot.ParentSnapshotID)
	if err != nil {
		return err
	}
	if err := errors.Join(writer.AddManifests(manifests), writer.Close()); err != nil {
		return err
	}
	addedRows := *writer.NextRowID() - *snapshot.FirstRowID
	snapshot.AddedRows = &addedRows
	snapshot.ManifestList = b.table.newLocation("metadata", "-snap.avro")
	if err := b.table.files.WriteFile(snapshot.ManifestList, content.Bytes()); err != nil {
		return err
	}
	// The writer assigns sequence numbers and row ids only in what it writes.
	b.manifests, err = iceberg.ReadManifestList(&content)
	return err
}

// summarize gives the figures that the specification names for a snapshot.
func (b *Branch) summarize(data, deletes *manifestEdit) *table.Summary {
	counts := map[string]int64{
		"total-records": 0, "total-files-size": 0, "total-delete-files": 0, "total-position-deletes": 0,
		"total-equality-deletes": 0, "total-data-files": int64(len(b.files)),
	}
	for _, file := range b.files {
		counts["total-records"] += file.Rows
		counts["total-files-size"] += file.size
		if file.vector != nil {
			counts["total-delete-files"]++
			counts["total-position-deletes"] += file.vector.Count()
			counts["total-files-size"] += *file.vector.ContentSizeInBytes()
		}
	}
	for _, entry := range data.added {
		counts["added-data-files"]++
		counts["added-records"] += entry.Count()
		counts["added-files-size"] += entry.FileSizeBytes()
	}
	for _, entry := range deletes.added {
		counts["added-delete-files"]++
		counts["added-dvs"]++
		counts["added-position-deletes"] += entry.Count()
	}
	for _, file := range b.dropped {
		if data.removed[file.Path] {
			counts["deleted-data-files"]++
			counts["deleted-records"] += file.Rows
		}
	}
	summary := &table.Summary{Operation: operation(data, deletes), Properties: iceberg.Properties{"engine-name": "berglift"}}
	for name, count := range counts {
		summary.Properties[name] = strconv.FormatInt(count, 10)
	}
	return summary
}

func operation(data, deletes *manifestEdit) table.Operation {
	switch {
	case len(data.removed)+len(deletes.added) == 0:
		return table.OpAppend
	case len(data.added) == 0:
		return table.OpDelete
	}
	return table.OpOverwrite
}
