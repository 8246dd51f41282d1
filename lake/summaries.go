package lake

import (
	"github.com/apache/iceberg-go"
)

// withSoundSummaries drops a manifest's partition bounds where Java would skip
// rows because of them. iceberg-go writes an empty bound as none, which means
// that all values are NULL; and Java orders UUIDs as signed, unlike the
// specification. Without bounds, a reader opens the manifest.
func withSoundSummaries(m iceberg.ManifestFile, partition *iceberg.StructType) iceberg.ManifestFile {
	for i, summary := range m.Partitions() {
		if summary.LowerBound != nil && (len(*summary.LowerBound) == 0 || partition.FieldList[i].Type.Equals(iceberg.PrimitiveTypes.UUID)) {
			return iceberg.NewManifestFile(m.Version(), m.FilePath(), m.Length(), m.PartitionSpecID(), m.SnapshotID()).
				Content(m.ManifestContent()).SequenceNum(m.SequenceNum(), m.MinSequenceNum()).
				AddedFiles(m.AddedDataFiles()).ExistingFiles(m.ExistingDataFiles()).DeletedFiles(m.DeletedDataFiles()).
				AddedRows(m.AddedRows()).ExistingRows(m.ExistingRows()).DeletedRows(m.DeletedRows()).Build()
		}
	}
	return m
}
