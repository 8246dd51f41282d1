package integration

import (
	"strings"
	"testing"

	"github.com/berglift/berglift/internal/report"
)

func TestTeardownRemovesAllButTheTables(t *testing.T) {
	t.Parallel()
	t.Run("disk", func(t *testing.T) {
		t.Parallel()
		requireTeardown(t, "Delete the buffer")
	})
	t.Run("kafka", func(t *testing.T) {
		t.Parallel()
		requireTeardown(t, "Delete Kafka topic", "--kafka", sharedKafka.get(t).Addr())
	})
}

func requireTeardown(t *testing.T, bufferStep string, flags ...string) {
	db := newDatabaseWith(t, oneTable)
	p := newPipeline(t, db, flags...)
	p.run(0, "check")
	requireContains(t, p.run(0, "teardown").Stdout, "nothing to remove")
	p.start()
	p.wait()
	made := db.replicationObjects()
	requireContains(t, p.run(0, "teardown").Stdout, "Drop replication slot "+db.slot(), "Drop publication", bufferStep, "--execute")
	requireContains(t, p.run(1, "teardown", "--execute").Stderr, "stop")
	requireContains(t, p.run(1, "teardown", "--execute", "--data-dir", t.TempDir()).Stderr, "stop")
	requireLines(t, "slots and publications", db.replicationObjects(), made)
	p.requireReplicates()

	p.stop()
	db.awaitNoDaemon()
	if done := decode[report.TornDown](t, p.run(0, "teardown", "--execute", "--json")); !done.Executed {
		t.Fatalf("teardown says %+v", done)
	}
	requireLines(t, "slots and publications", db.replicationObjects(), nil)
	// A broker forgets a topic a moment after it has agreed to.
	eventually(t, "there is nothing to remove", func() bool { return strings.Contains(p.run(0, "teardown").Stdout, "nothing to remove") })
	p.run(0, "teardown", "--execute")
	p.requireEqual()

	db.exec("DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (3, 'in the gap')")
	p.start()
	p.requireReplicates()
}
