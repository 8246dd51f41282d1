package integration

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/berglift/berglift/internal/testbed"
	"github.com/berglift/berglift/lag"
)

const tenRows = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT g, 0 FROM generate_series(1, 10) g;"

// writeLog fills some segments of WAL from another database.
func writeLog(db *database) {
	for range 4 {
		must(db.t, db.administer("SELECT pg_logical_emit_message(true, 'other', repeat('x', 1000000)); SELECT pg_switch_wal()"))
	}
}

func TestIdleSlotHoldsNoLogAndNoShutdown(t *testing.T) {
	t.Parallel()
	server := startPostgres(t, testbed.PostgresOptions{})
	db := newDatabaseOn(t, server, "")
	db.exec(tenRows)
	p := startPipeline(t, db)
	p.wait()
	writeLog(db)
	written := literal(db.text("pg_current_wal_lsn()"))
	eventually(t, "the slot lets go of the log", func() bool {
		db.exec("CHECKPOINT")
		return db.text(db.ofSlot("restart_lsn >= "+written)) == "t" && p.metric("berglift_source_retained_log_bytes", nil) < 1<<20
	})
	writeLog(db)
	must(t, server.Stop("fast"))
}

func TestGapInTheLogBlocksUntilAReload(t *testing.T) {
	t.Parallel()
	db := newDatabaseOn(t, startPostgres(t, testbed.PostgresOptions{}), "")
	db.exec(tenRows)
	p := startPipeline(t, db)
	p.wait()
	drop := "SELECT pg_drop_replication_slot(" + literal(db.slot()) + ")"
	for _, gap := range []struct {
		cause string
		make  func()
	}{
		{"is gone", func() { db.exec(drop) }},
		{"was made anew", func() {
			db.exec(drop)
			db.exec("SELECT pg_create_logical_replication_slot(" + literal(db.slot()) + ", 'pgoutput')")
		}},
		{"invalidated", func() { invalidateSlot(db) }},
	} {
		before := db.contents("t")
		p.stop()
		db.awaitTrue("the slot is free", db.ofSlot("NOT active"))
		db.exec("INSERT INTO t SELECT max(id) + 1, 0 FROM t; DELETE FROM t WHERE id = (SELECT min(id) FROM t)")
		gap.make()
		p.start()
		p.requireBlocked("t", db.slot(), gap.cause, "berglift reload")

		// By now there is a sound slot, which must not pass for the old one.
		p.kill()
		db.exec("UPDATE t SET n = n + 1")
		p.start()
		p.requireBlocked("t", gap.cause)
		p.requireContents("t", before)
		p.run(0, "reload", "t")
		p.converge()
	}
}

func invalidateSlot(db *database) {
	db.exec("ALTER SYSTEM SET max_slot_wal_keep_size = '1MB'")
	db.exec("SELECT pg_reload_conf()")
	eventually(db.t, "the slot is invalidated", func() bool {
		writeLog(db)
		db.exec("CHECKPOINT")
		return db.text(db.ofSlot("wal_status")) == "lost"
	})
	db.exec("ALTER SYSTEM RESET max_slot_wal_keep_size")
	db.exec("SELECT pg_reload_conf()")
}

func TestAnotherServerAtTheAddressChangesNothing(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.exec(tenRows)
	other := twinOf(db, startPostgres(t, testbed.PostgresOptions{}))
	execOn(t, other.connect(), tenRows+"DELETE FROM t WHERE id > 2")
	proxy := proxyTo(t, db.server.Addr())
	p := newPipeline(t, db)
	p.Source = db.urlVia(proxy.Addr())
	p.start()
	p.wait()

	proxy.Redirect(other.server.Addr())
	proxy.Cut()
	p.requireBlocked("t", "not the database that this pipeline replicates")
	p.kill()
	p.start()
	p.requireBlocked("t", "not the database that this pipeline replicates")
	p.run(1, "reload", "t")
	p.requireEqual()
	requireUntouched(t, other.connect())

	db.exec("UPDATE t SET n = 1")
	proxy.Redirect(db.server.Addr())
	p.awaitState("t", lag.Streaming)
	p.converge()
	p.requireLoggedOnce("msg=loading")
}

// twinOf makes a database of the same name on another server. It has no pool.
func twinOf(db *database, server *testbed.Postgres) *database {
	twin := &database{t: db.t, server: server, name: db.name}
	must(db.t, twin.administer("CREATE DATABASE "+db.name))
	return twin
}

func requireUntouched(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	var made int
	must(t, conn.QueryRow(context.Background(), "SELECT (SELECT count(*) FROM pg_replication_slots) + count(*) FROM pg_publication").Scan(&made))
	if made > 0 {
		t.Fatalf("the daemon made %d slots and publications on the wrong server", made)
	}
}
