package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/berglift/berglift/internal/testbed"
)

func (p *pipeline) lagOf(table string) float64 {
	p.t.Helper()
	return p.tableMetric("berglift_table_lag_seconds", table)
}

func (p *pipeline) awaitLag(table string, seconds float64) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("the lag of %s passes %.1f s", table, seconds), func() bool { return p.lagOf(table) > seconds })
}

func (p *pipeline) awaitNoLag(table string) {
	p.t.Helper()
	eventually(p.t, table+" has no lag", func() bool { return p.lagOf(table) == 0 })
}

// requireStalled requires every sign to show that a commit is not readable.
func (p *pipeline) requireStalled(table string, committed time.Time) {
	p.t.Helper()
	p.run(1, "wait", "--timeout", "3s", table)
	age := time.Since(committed).Seconds()
	through := p.tableMetric("berglift_table_visible_through_timestamp_seconds", table)
	if lag := p.lagOf(table); lag < age || through > float64(committed.UnixMicro())/1e6 {
		p.t.Fatalf("a commit is %.1f s old and unreadable, but lag is %.1f s, and all is visible through %f", age, lag, through)
	}
}

func TestLagGrowsWhileTheCatalogTakesNoCommits(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.exec(tenRows + "CREATE TABLE other (id int PRIMARY KEY)")
	p, catalog := startWithCatalog(t, db)
	p.wait()
	catalog.Inject("t", testbed.Refuse)
	db.exec("UPDATE t SET n = 1; INSERT INTO other VALUES (1)")
	committed := time.Now()
	p.converge("other")
	p.requireStalled("t", committed)
	eventually(t, "the status gives the error", func() bool { return p.tableStatus("t").Error != "" })
	if pending := p.tableMetric("berglift_table_pending_changes", "t"); pending != 10 {
		t.Fatalf("%v changes are pending", pending)
	}

	catalog.Inject("t", testbed.NoFault)
	p.awaitNoLag("t")
	p.requireEqual()
}

func TestIdleTableHasNoLagAndMakesNoSnapshots(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.exec(tenRows)
	p := startPipeline(t, db, "--commit-interval", "100ms")
	p.wait()
	later := time.Now().Add(4 * time.Second)
	eventually(t, "the idle table has kept up", func() bool { return p.tableStatus("t").VisibleThrough.After(later) })
	p.awaitNoLag("t")
	p.wait()
	if history := p.history("t"); len(history) != 1 {
		t.Fatalf("the table has %d snapshots", len(history))
	}
}

func TestSilentSourceShowsAsLagAndIsReconnected(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	db.exec(tenRows)
	proxy := proxyTo(t, db.server.Addr())
	p := newPipeline(t, db)
	p.Source = db.urlVia(proxy.Addr()) + "&wal_sender_timeout=8s"
	p.start()
	p.wait()

	proxy.Swallow()
	db.exec("UPDATE t SET n = 1")
	p.requireStalled("t", time.Now())
	proxy.Restore()
	p.converge()
	p.awaitNoLag("t")
	p.requireLoggedOnce("msg=loading")

	// Closing even one connection in order would take 15 s.
	proxy.Swallow()
	p.awaitLag("t", 0)
	began := time.Now()
	if p.stop(); time.Since(began) > 14*time.Second {
		t.Fatalf("the daemon waited %s for a silent source before it exited", time.Since(began))
	}
}
