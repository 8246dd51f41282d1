package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite" // the embedded catalog's driver

	"github.com/berglift/berglift/integration/rig"
	"github.com/berglift/berglift/internal/retry"
)

const (
	changesPerSecond = 10_000
	latencyTarget    = 2 * time.Second
	catalogPoll      = 5 * time.Millisecond
)

// latency times each transaction from its commit until the catalog shows it.
// Every transaction adds the same number of rows, so a snapshot's row count
// says which ones it holds.
func (b *bench) latency(ctx context.Context) (r result, err error) {
	if err := b.fill(ctx, b.rows); err != nil {
		return r, err
	}
	count := b.seconds * changesPerSecond / changesPerTransaction
	committed, visible := make([]time.Time, count), make([]time.Time, count)
	err = b.withPipeline(func(daemon *rig.Daemon) error {
		if err := errors.Join(daemon.Launch(), awaitZeroLag(daemon)); err != nil {
			return err
		}
		group, groupCtx := errgroup.WithContext(ctx)
		group.Go(func() error { return b.writeSteadily(groupCtx, committed) })
		group.Go(func() error { return b.watchCatalog(groupCtx, daemon.Catalog(), visible) })
		if err := group.Wait(); err != nil {
			return err
		}
		used, err := usageOf(daemon)
		r = summarizeDelays(committed, visible)
		r.peakBytes = used.peakBytes
		return errors.Join(err, b.check(ctx, daemon))
	}, "--commit-interval", "1s")
	return r, err
}

func (b *bench) writeSteadily(ctx context.Context, committed []time.Time) error {
	began := time.Now()
	for i := range committed {
		due := began.Add(time.Duration(i) * time.Second * changesPerTransaction / changesPerSecond)
		if err := errors.Join(retry.Pause(ctx, time.Until(due)), b.change(ctx, 1)); err != nil {
			return err
		}
		committed[i] = time.Now()
	}
	return nil
}

func (b *bench) watchCatalog(ctx context.Context, path string, visible []time.Time) error {
	catalog, err := sql.Open("sqlite", "file:"+path+"?mode=ro&_pragma=busy_timeout(5000)")
	if err != nil {
		return err
	}
	defer catalog.Close()
	for seen, last := 0, ""; seen < len(visible); {
		var location string
		if err := catalog.QueryRowContext(ctx, "SELECT metadata_location FROM iceberg_tables").Scan(&location); err != nil {
			return err
		}
		if now := time.Now(); location != last {
			rows, err := liveRows(location)
			if err != nil {
				return err
			}
			for last = location; seen < (rows-b.rows)/rowsPerTransaction; seen++ {
				visible[seen] = now
			}
		}
		time.Sleep(catalogPoll)
	}
	return nil
}

func liveRows(location string) (int, error) {
	content, err := os.ReadFile(strings.TrimPrefix(location, "file://"))
	if err != nil {
		return 0, err
	}
	var metadata struct {
		Current   int64 `json:"current-snapshot-id"`
		Snapshots []struct {
			ID      int64 `json:"snapshot-id"`
			Summary struct {
				Records int `json:"total-records,string"`
				Deletes int `json:"total-position-deletes,string"`
			} `json:"summary"`
		} `json:"snapshots"`
	}
	if err := json.Unmarshal(content, &metadata); err != nil {
		return 0, err
	}
	for _, snapshot := range metadata.Snapshots {
		if snapshot.ID == metadata.Current {
			return snapshot.Summary.Records - snapshot.Summary.Deletes, nil
		}
	}
	return 0, fmt.Errorf("%s has no current snapshot", location)
}

func summarizeDelays(committed, visible []time.Time) result {
	delays := make([]time.Duration, len(committed))
	for i := range delays {
		delays[i] = visible[i].Sub(committed[i])
	}
	slices.Sort(delays)
	last := len(delays) - 1
	rate := float64(last*changesPerTransaction) / committed[last].Sub(committed[0]).Seconds()
	p99 := delays[last*99/100]
	return result{
		measure: "Commit to visible", target: "p99 under " + latencyTarget.String(), met: p99 < latencyTarget && rate > 0.98*changesPerSecond,
		figure: fmt.Sprintf("p50 %.2f s, p99 %.2f s, worst %.2f s, at %.0f changes/s", delays[last/2].Seconds(), p99.Seconds(), delays[last].Seconds(), rate),
	}
}
