package integration

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const upkeepLayouts = `
table:
  public.two: {format-version: 2, partition: ["year(instant)"]}
  public.three: {partition: [yes, "truncate(100000, d9)", "year(day)"]}
`

// lineage covers rows that no test changes after the first rounds of churn.
const lineage = "SELECT id, _row_id, _last_updated_sequence_number FROM public.three WHERE id < 100 ORDER BY id"

func TestUpkeepBySparkIsAdopted(t *testing.T) {
	t.Parallel()
	tables := []string{"two", "three"}
	db := newDatabaseWith(t, fill(everyType, "two")+fill(everyType, "three"))
	p := startPipeline(t, db, append(configFile(t, upkeepLayouts), "--commit-interval", "1s", "--compaction", "off")...)
	p.wait()
	// One file of Spark's then deletes from several of ours.
	p.spark("ALTER TABLE public.two SET TBLPROPERTIES ('write.delete.granularity' = 'partition')")
	db.exec("CALL fill_two(16, 40); CALL fill_three(16, 40)")
	p.wait()

	stopInserts := db.keepInserting(tables)
	for round, procedure := range []string{rewriteManifests, rewriteDeletes, rewriteData} {
		db.churn("two", round)
		db.churn("three", round)
		p.wait()
		for _, table := range tables {
			// Spark leaves deletion vectors as they are.
			if p.maintain(procedure, table) == "0" && (procedure != rewriteDeletes || table != "three") {
				t.Fatalf("%s rewrote nothing of %s", procedure, table)
			}
		}
	}
	p.requireOrphansOnlyAreRemoved(tables)
	stopInserts()
	db.churn("two", 3)
	db.churn("three", 3)
	p.converge()

	// Nothing that the table still has then leads back to the daemon's last commit.
	p.stop()
	for _, table := range tables {
		for _, procedure := range []string{rewriteData, rewriteData, expireSnapshots} {
			p.spark(procedure, table)
		}
	}
	p.start()
	// These rows inherit their lineage from their files, whereas Spark's hold their own.
	db.exec("CALL fill_three(41, 81)")
	p.wait()
	before := p.spark(lineage)
	p.stop()
	p.Flags = append(p.Flags, "--compaction", "on")
	p.start()
	p.commitUntilCompacted(func(table string, round int) {
		db.exec(fmt.Sprintf("CALL fill_%s(%d, %d)", table, 10000+41*round, 10040+41*round))
	}, tables...)
	requireLines(t, "row lineage after compaction", p.spark(lineage), before)
	db.churn("two", 4)
	db.churn("three", 4)
	p.converge()
	p.requireNoReload()
}

// keepInserting writes until the function that it returns is called.
func (db *database) keepInserting(tables []string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	writer.Go(func() {
		ticks := time.Tick(3 * time.Second)
		for id := 100; ctx.Err() == nil; id++ {
			if _, err := db.pool.Exec(context.Background(), fmt.Sprintf("CALL fill_%s(%d, %[2]d)", tables[id%len(tables)], id)); err != nil {
				db.t.Error(err)
			}
			select {
			case <-ticks:
			case <-ctx.Done():
			}
		}
	})
	stop = func() { cancel(); writer.Wait() }
	db.t.Cleanup(stop)
	return stop
}

// maintain runs a procedure again if it loses a race with the daemon. It
// gives the first count that the procedure reports.
func (p *pipeline) maintain(procedure, table string) (count string) {
	p.t.Helper()
	eventually(p.t, "Spark gets a turn", func() bool {
		rows, err := sharedSpark.get(p.t).SQL(p.ref(table), fill(procedure, table))
		if err != nil && !strings.Contains(err.Error(), "ValidationException") && !strings.Contains(err.Error(), "CommitFailedException") {
			p.t.Fatalf("%.4000s", err)
		}
		if err == nil {
			count = rows[0][0]
		}
		return err == nil
	})
	return count
}

func (p *pipeline) requireOrphansOnlyAreRemoved(tables []string) {
	p.t.Helper()
	p.wait()
	for _, table := range tables {
		orphan := filepath.Join(p.tableDir(table), "data", "orphan.parquet")
		must(p.t, os.WriteFile(orphan, nil, 0o600))
		// Spark spares young files. Those of a commit under way must stay young until it has landed.
		files, now := p.filesOf(table), time.Now()
		p.wait()
		for _, file := range files {
			must(p.t, os.Chtimes(file, now, now.AddDate(0, 0, -7)))
		}
		p.maintain(expireSnapshots, table)
		p.spark(removeOrphans, table)
		if slices.Contains(p.filesOf(table), orphan) {
			p.t.Fatalf("Spark left %s", orphan)
		}
	}
}

func (p *pipeline) tableDir(table string) string {
	return strings.TrimPrefix(p.described(table).Location, "file://")
}

func (p *pipeline) filesOf(table string) (files []string) {
	p.t.Helper()
	must(p.t, filepath.WalkDir(p.tableDir(table), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func TestSharedAndDanglingDeleteFilesAreReplaced(t *testing.T) {
	t.Parallel()
	db := newDatabaseWith(t, tenRows)
	p := startPipeline(t, db, "--format-version", "2", "--snapshot-range-rows", "5")
	p.wait()
	db.exec("DELETE FROM t WHERE id IN (1, 10)")
	p.wait()
	p.spark("ALTER TABLE public.t SET TBLPROPERTIES ('write.delete.granularity' = 'partition')")
	for i, step := range []struct{ procedure, deleteFiles string }{{rewriteDeletes, "2"}, {rewriteData, "1"}} {
		p.spark(step.procedure, "t")
		db.exec(fmt.Sprintf("DELETE FROM t WHERE id = %d", 2+i))
		p.converge()
		requireLines(t, "delete files", p.spark("SELECT count(*) FROM public.t.delete_files"), []string{step.deleteFiles})
	}
}

func TestTagsBranchesAndForeignFilesOutliveUpkeep(t *testing.T) {
	t.Parallel()
	db := newDatabaseWith(t, tenRows)
	p := startPipeline(t, db, "--keep-snapshots", "3", "--restore-points", "0", "--delete-grace", "1s")
	p.wait()
	const sum = "SELECT sum(id + n) FROM public.t VERSION AS OF '$1'"
	p.spark("ALTER TABLE public.t CREATE TAG audit")
	db.exec("UPDATE t SET n = 100")
	p.wait()
	p.spark("ALTER TABLE public.t CREATE BRANCH trial")
	p.spark("INSERT INTO public.t.branch_trial (id, n) VALUES (11, 0)")
	p.maintain(rewriteData, "t")
	kept := slices.DeleteFunc(p.filesOf("t"), func(file string) bool { return strings.HasSuffix(file, ".metadata.json") })
	foreign := slices.DeleteFunc(kept, func(file string) bool { return strings.HasPrefix(filepath.Base(file), "berglift-") })

	db.exec("UPDATE t SET n = 1")
	p.wait()
	doomed := strings.TrimPrefix(p.dataFiles(0)[0].Path, "file://")
	eventually(t, "a file of ours is swept", func() bool {
		db.exec("UPDATE t SET n = n + 1")
		p.wait()
		return !slices.Contains(p.filesOf("t"), doomed)
	})
	if lost := without(foreign, p.filesOf("t")); len(foreign) == 0 || len(lost) > 0 {
		t.Fatalf("of Spark's files %v, these are gone: %v", foreign, lost)
	}
	requireLines(t, "the tag", p.spark(sum, "audit"), []string{"55"})
	requireLines(t, "the branch", p.spark(sum, "trial"), []string{"1066"})
	p.requireEqual()
	p.requireNoReload()
}
