package integration

import (
	"slices"
	"strconv"
	"testing"

	"github.com/berglift/berglift/internal/testbed"
	"github.com/berglift/berglift/lag"
)

const (
	slowLoadRows = 3000
	rangeRows    = 50
)

// startSlowLoad begins a load that would take a minute.
func startSlowLoad(t *testing.T) (*pipeline, *database) {
	db := newDatabase(t)
	db.exec("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT g, 0 FROM generate_series(1, " + strconv.Itoa(slowLoadRows) + ") g")
	// The reader would otherwise start in the middle of the load.
	javaReader.get(t)
	p := startPipeline(t, db, "--compaction=off", "--snapshot-range-rows", strconv.Itoa(rangeRows), "--snapshot-rate", strconv.Itoa(rangeRows))
	p.awaitFirstRange("t")
	p.awaitStaged(1)
	return p, db
}

// finishLoad restarts a killed daemon without its rate.
func (p *pipeline) finishLoad() {
	p.t.Helper()
	p.Flags = p.Flags[:3]
	p.start()
	p.converge()
}

// staged lists the commits of the load under way.
func (p *pipeline) staged() []testbed.Snapshot {
	p.t.Helper()
	ref := p.ref("t")
	info, err := javaReader.get(p.t).Info(ref)
	must(p.t, err)
	if _, published := info.Refs["main"]; published {
		p.t.Fatal("readers can see the table, and its load should still be under way")
	}
	if ref.Snapshot = info.Refs["berglift_staging"].Snapshot; ref.Snapshot == 0 {
		return nil
	}
	snapshots, err := javaReader.get(p.t).Snapshots(ref)
	must(p.t, err)
	return snapshots
}

func (p *pipeline) awaitStaged(ranges int) {
	p.t.Helper()
	eventually(p.t, "more ranges are committed", func() bool { return len(p.staged()) >= ranges })
}

// dataFiles lists t's, in a snapshot or, for 0, on main.
func (p *pipeline) dataFiles(snapshot int64) []testbed.DataFile {
	p.t.Helper()
	ref := p.ref("t")
	ref.Snapshot = snapshot
	files, err := javaReader.get(p.t).Files(ref)
	must(p.t, err)
	return files
}

func TestKilledLoadResumesAndMissesNoDelete(t *testing.T) {
	t.Parallel()
	p, db := startSlowLoad(t)
	p.awaitStaged(2)
	db.exec("DELETE FROM t WHERE id = 4")
	db.awaitAcknowledged()
	p.kill()
	staged := p.staged()
	for _, commit := range staged {
		if commit.Summary["added-records"] != strconv.Itoa(rangeRows) {
			t.Fatalf("a commit of the load is not one range: %v", commit.Summary)
		}
	}
	copied := p.dataFiles(staged[len(staged)-1].ID)
	db.exec("DELETE FROM t WHERE id = 5")
	p.finishLoad()

	files := p.dataFiles(0)
	if len(files) != slowLoadRows/rangeRows || len(p.history("t")) != 1 {
		t.Fatalf("the table has %d files and %d snapshots", len(files), len(p.history("t")))
	}
	for _, early := range copied {
		if !slices.ContainsFunc(files, func(file testbed.DataFile) bool { return file.Path == early.Path }) {
			t.Fatalf("the range in %s was copied again", early.Path)
		}
	}
}

func TestLoadHoldsNothingAndOutlivesItsConnections(t *testing.T) {
	t.Parallel()
	p, db := startSlowLoad(t)
	const ours = " FROM pg_stat_activity WHERE application_name = 'berglift' AND datname = current_database()"
	now := literal(db.text("clock_timestamp()"))
	db.exec("LOCK TABLE t; UPDATE t SET n = 1 WHERE id % 100 = 0")
	db.awaitTrue("the load's transactions so far have ended",
		"SELECT count(*) = 0"+ours+" AND backend_type = 'client backend' AND xact_start < "+now)
	before := p.staged()

	db.exec("SELECT pg_terminate_backend(pid)" + ours)
	p.awaitStaged(len(before) + 2)
	if p.staged()[0].ID != before[0].ID || p.tableStatus("t").State != lag.Loading {
		t.Fatal("the load did not go on from where it was")
	}
	p.kill()
	p.finishLoad()
}
