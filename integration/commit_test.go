package integration

import (
	"fmt"
	"testing"

	"github.com/berglift/berglift/internal/testbed"
)

func TestCommitWithAnUnknownOutcomeIsAppliedOnce(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]testbed.CommitFault{
		"reply lost": testbed.LoseReply, "sent twice": testbed.ApplyTwice, "applied after the reload": testbed.ApplyLate,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := newDatabase(t)
			db.exec(tenRows)
			p, catalog := newWithCatalog(t, db, "--snapshot-range-rows", "5")
			catalog.Inject("t", fault)
			p.start()
			p.wait()
			for id := range 2 {
				db.exec(fmt.Sprintf("INSERT INTO t VALUES (%d, 0); UPDATE t SET n = n + 1 WHERE id = 7; DELETE FROM t WHERE id = %d", 20+id, 1+id))
				p.wait()
			}
			p.requireEqual()

			// Two ranges, the publishing and two merges.
			history := p.history("t")
			if files := p.dataFiles(0); catalog.Injected() < 5 || len(history) != 3 || len(files) != 4 {
				t.Fatalf("%d faults left %d snapshots and %d files", catalog.Injected(), len(history), len(files))
			}
			for _, snapshot := range history {
				ref := p.ref("t")
				ref.Snapshot = snapshot.ID
				if count, _, err := javaReader.get(t).Totals(ref); err != nil || count != 10 {
					t.Fatalf("snapshot %d has %d rows: %v", snapshot.ID, count, err)
				}
			}
		})
	}
}

func TestDataFileKeepsOneVectorWithAllItsDeletes(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.exec(tenRows)
	p := startPipeline(t, db)
	p.wait()
	for deleted := int64(1); deleted <= 3; deleted++ {
		if deleted == 3 {
			// The manifests now hold a replaced vector as well, which must not count.
			p.kill()
			p.start()
		}
		db.exec(fmt.Sprintf("DELETE FROM t WHERE id = %d", 3*deleted))
		p.converge()
		files := p.dataFiles(0)
		if len(files) != 1 || len(files[0].Deletes) != 1 || files[0].Deletes[0].Format != "puffin" || files[0].Deletes[0].Cardinality != deleted {
			t.Fatalf("after %d deletes the files are %+v", deleted, files)
		}
	}
}
