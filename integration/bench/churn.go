package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berglift/berglift/integration/rig"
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
// a scan of the result, as `wait` leaves it, with one of a fresh load.
func (b *bench) churn(ctx context.Context) (r result, err error) {
	if err := b.fill(ctx, b.churnRows); err != nil {
		return r, err
	}
	// The one new row lets a snapshot's row count say which transactions it holds.
	steady := steadyLoad{rows: b.churnRows, rowsAdded: 1, transactions: churnFactor * b.churnRows / changesPerTransaction, perSecond: churnPerSecond}
	steady.write = func(n int) error { return b.exec(ctx, fmt.Sprintf("CALL churn_orders(%d, %d)", n, b.churnRows)) }
	var worst, churned, fresh time.Duration
	var files int
	err = b.withPipeline("orders", func(daemon *rig.Daemon) error {
		delays, err := steady.run(ctx, daemon)
		if err != nil {
			return err
		}
		used, usageErr := usageOf(daemon)
		status, statusErr := daemon.Status()
		if _, err := daemon.Stop(); errors.Join(err, usageErr, statusErr) != nil {
			return errors.Join(err, usageErr, statusErr)
		}
		worst, files, r.peakBytes = slices.Max(delays.sorted), status.Tables[0].DataFiles, used.peakBytes
		churned, err = b.timeScan(daemon)
		return errors.Join(err, b.check(ctx, daemon, "orders"))
	}, "--commit-interval", churnInterval.String())
	if err != nil {
		return r, err
	}
	err = b.withPipeline("orders", func(daemon *rig.Daemon) (err error) {
		if _, err := b.timeCatchUp(ctx, daemon); err != nil {
			return err
		}
		fresh, err = b.timeScan(daemon)
		return err
	})
	ratio, late := churned.Seconds()/fresh.Seconds(), worst-churnInterval
	r.measure, r.target = "Churn of "+short(churnFactor*b.churnRows)+" on "+short(b.churnRows)+" rows", fmt.Sprintf("at most %.1f, %s", scanTarget, lateTarget)
	r.figure = fmt.Sprintf("scan %.2f of a fresh load's (%.2f s against %.2f s, %d files); latest commit %.2f s late", ratio, churned.Seconds(), fresh.Seconds(), files, late.Seconds())
	r.met = ratio <= scanTarget && late <= lateTarget
	return r, err
}

// timeScan gives the best of several scans, which leaves out the JVM's warm-up.
func (b *bench) timeScan(daemon *rig.Daemon) (time.Duration, error) {
	var times []time.Duration
	for range scanRounds {
		began := time.Now()
		if _, _, err := b.reader.Totals(tableRef(daemon, "orders"), summed...); err != nil {
			return 0, err
		}
		times = append(times, time.Since(began))
	}
	return slices.Min(times), nil
}
