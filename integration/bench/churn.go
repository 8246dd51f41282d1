package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berglift/berglift/integration/rig"
	"github.com/berglift/berglift/internal/testbed"
)

const (
	churnFactor    = 3
	churnPerSecond = 30_000
	churnInterval  = time.Second
	lateTarget     = 2 * time.Second
	scanTarget     = 1.5
	scanRounds     = 7
)

// churn updates the table three times over under steady commits, and compares
// a scan of the result, as its last commit leaves it, with one of a fresh load.
func (b *bench) churn(ctx context.Context) (r result, err error) {
	if err := b.fill(ctx, b.churnRows); err != nil {
		return r, err
	}
	// The one new row lets a snapshot's row count say which transactions it holds.
	steady := steadyLoad{rows: b.churnRows, rowsAdded: 1, transactions: churnFactor * b.churnRows / changesPerTransaction, perSecond: churnPerSecond}
	steady.write = func(n int) error { return b.exec(ctx, fmt.Sprintf("CALL churn_orders(%d, %d)", n, b.churnRows)) }
	err = b.withPipeline("orders", func(daemon *rig.Daemon) error {
		d, err := steady.run(ctx, daemon)
		if err != nil {
			return err
		}
		used, usageErr := usageOf(daemon)
		churned, fresh, err := b.compareScans(ctx, daemon)
		ratio, late := churned.Seconds()/fresh.Seconds(), slices.Max(d.sorted)-churnInterval
		r = result{
			measure: "Churn of " + short(churnFactor*b.churnRows) + " on " + short(b.churnRows) + " rows", peakBytes: used.peakBytes,
			figure: fmt.Sprintf("scan %.2f of a fresh load's (%.2f s against %.2f s); latest commit %.2f s late, at %.0f changes/s",
				ratio, churned.Seconds(), fresh.Seconds(), late.Seconds(), d.perSecond),
			target: fmt.Sprintf("at most %.1f, %s", scanTarget, lateTarget), met: ratio <= scanTarget && late <= lateTarget,
		}
		return errors.Join(err, usageErr)
	}, "--commit-interval", churnInterval.String())
	return r, err
}

// compareScans reloads the table, and scans its snapshots from before and after
// in turn. The best time of each leaves out the JVM's warm-up.
func (b *bench) compareScans(ctx context.Context, daemon *rig.Daemon) (churned, fresh time.Duration, err error) {
	old := tableRef(daemon, "orders")
	info, err := b.reader.Info(old)
	if err != nil {
		return 0, 0, err
	}
	old.Snapshot = info.Refs["main"].Snapshot
	if err := errors.Join(b.check(ctx, daemon, "orders"), succeed(daemon.Run("reload", "orders")), awaitZeroLag(daemon)); err != nil {
		return 0, 0, err
	}
	var times [2][]time.Duration
	for round := range 2 * scanRounds {
		began := time.Now()
		if _, _, err := b.reader.Totals([]testbed.TableRef{old, tableRef(daemon, "orders")}[round%2], summed...); err != nil {
			return 0, 0, err
		}
		times[round%2] = append(times[round%2], time.Since(began))
	}
	return slices.Min(times[0]), slices.Min(times[1]), nil
}
