package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/berglift/berglift/internal/testbed"
)

// onBothBuffers runs a test with the flags that choose each buffer.
func onBothBuffers(t *testing.T, test func(t *testing.T, flags ...string)) {
	t.Parallel()
	t.Run("disk", func(t *testing.T) {
		t.Parallel()
		test(t)
	})
	t.Run("kafka", func(t *testing.T) {
		t.Parallel()
		test(t, "--kafka", sharedKafka.get(t).Addr())
	})
}

// startWithCatalog runs a daemon on a REST catalog. That keeps its tables where
// the embedded one would, so the readers find them.
func startWithCatalog(t *testing.T, from source, flags ...string) (*pipeline, *testbed.Catalog) {
	t.Helper()
	p, catalog := newWithCatalog(t, from, flags...)
	p.start()
	return p, catalog
}

func newWithCatalog(t *testing.T, from source, flags ...string) (*pipeline, *testbed.Catalog) {
	t.Helper()
	p := newPipeline(t, from, flags...)
	must(t, os.MkdirAll(p.DataDir, 0o700))
	catalog, err := testbed.StartCatalog(p.DataDir)
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(p.Kill(), catalog.Close())) })
	p.Flags = append(p.Flags, "--catalog", catalog.URL())
	return p, catalog
}

// awaitFault returns once a commit has met the catalog's fault.
func awaitFault(t *testing.T, catalog *testbed.Catalog) {
	t.Helper()
	eventually(t, "a commit meets the fault", func() bool { return catalog.Injected() > 0 })
}

// proxyTo stands in front of a server until the test ends.
func proxyTo(t *testing.T, addr string) *testbed.Proxy {
	t.Helper()
	proxy, err := testbed.StartProxy(addr)
	must(t, err)
	t.Cleanup(func() { must(t, proxy.Close()) })
	return proxy
}

// history lists main's snapshots, oldest first.
func (p *pipeline) history(table string) []testbed.Snapshot {
	p.t.Helper()
	snapshots, err := javaReader.get(p.t).Snapshots(p.ref(table))
	if err != nil || len(snapshots) == 0 {
		p.t.Fatalf("%s has no history: %v", table, err)
	}
	return snapshots
}

// requireLoggedOnce counts a message across restarts.
func (p *pipeline) requireLoggedOnce(message string) {
	p.t.Helper()
	if got := strings.Count(p.Log(), message); got != 1 {
		p.t.Fatalf("the log has %s %d times", message, got)
	}
}

// converge requires zero lag, and then that the lake equals the source.
func (p *pipeline) converge(tables ...string) {
	p.t.Helper()
	p.wait(tables...)
	p.requireEqual(tables...)
}

// awaitTrue polls a condition in SQL.
func (db *database) awaitTrue(what, condition string) {
	db.t.Helper()
	eventually(db.t, what, func() bool { return db.text(condition) == "t" })
}

// ofSlot is a query for an expression on the daemon's slot.
func (db *database) ofSlot(expression string) string {
	return "SELECT " + expression + " FROM pg_replication_slots WHERE slot_name = " + literal(db.slot())
}

// awaitAcknowledged returns once the slot has passed all that is in the log now.
func (db *database) awaitAcknowledged() {
	db.t.Helper()
	db.awaitTrue("the slot moves on", db.ofSlot("confirmed_flush_lsn >= "+literal(db.text("pg_current_wal_lsn()"))))
}

func execOn(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(context.Background(), sql)
	must(t, err)
}

// noise is SQL for bytes that do not compress, and that differ with salt.
func noise(bytes int, salt string) string {
	return fmt.Sprintf("(SELECT substr(string_agg(sha512(int8send(block) || int8send(%s)), ''), 1, %d) FROM generate_series(0, %d) block)", salt, bytes, bytes/64)
}
