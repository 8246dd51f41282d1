package integration

import (
	"path/filepath"
	"reflect"
	"testing"
)

func TestPipelinesOfOneNameKeepOffEachOthersSlot(t *testing.T) {
	t.Parallel()
	db := newDatabaseWith(t, oneTable)
	first := startPipeline(t, db)
	first.wait()
	rivals := []*pipeline{newPipeline(t, db), newPipeline(t, newDatabaseWith(t, oneTable), "--name", db.name)}
	refuseRivals := func() {
		for _, rival := range rivals {
			requireContains(t, rival.run(2, "run").Stderr, db.slot(), "--name")
		}
	}
	refuseRivals()
	first.stop()
	db.exec("INSERT INTO t VALUES (3, 'while stopped')")
	refuseRivals()
	rivals[1].run(0, "teardown", "--execute")

	first.start()
	first.requireReplicates()
	first.requireNoReload()
	startPipeline(t, db, "--name", db.name+"_second").requireReplicates()
}

func TestSecondDaemonOnADataDirectoryIsRefused(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, newDatabaseWith(t, oneTable))
	requireContains(t, p.run(1, "run").Stderr, "a daemon is running on "+p.DataDir)
	p.requireReplicates()
}

func TestTableOfAnotherWriterIsNeverWritten(t *testing.T) {
	t.Parallel()
	other := startPipeline(t, newDatabaseWith(t, oneTable))
	other.wait()
	other.stop()
	before, err := javaReader.get(t).Info(other.ref("t"))
	must(t, err)

	db := newDatabaseWith(t, oneTable+"UPDATE t SET v = 'ours'; CREATE TABLE free (id int PRIMARY KEY)")
	p := startPipeline(t, db, "--catalog", other.Catalog(), "--warehouse", filepath.Join(other.DataDir, "warehouse"))
	p.requireBlocked("t", "was created by", "--namespace")
	p.run(0, "reload", "t")
	p.requireBlocked("t", "was created by")
	p.wait("free")

	other.requireEqual("t")
	after, err := javaReader.get(t).Info(other.ref("t"))
	must(t, err)
	if !reflect.DeepEqual(before, after) {
		t.Errorf("the table went from %+v to %+v", before, after)
	}
}

func TestTwoTablesNeverShareAnIcebergTable(t *testing.T) {
	t.Parallel()
	db := newDatabaseWith(t, oneTable)
	p := startPipeline(t, db, "--namespace", "lake")
	p.namespace = "lake"
	p.wait()
	db.exec("CREATE SCHEMA other; CREATE TABLE other.t (LIKE t INCLUDING ALL); INSERT INTO other.t VALUES (9, 'other')")
	p.requireBlocked("other.t", "public.t")
	p.wait("public.t")
	p.requireEqual("public.t")
}
