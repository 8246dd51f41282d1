package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berglift/berglift/integration/rig"
	"github.com/berglift/berglift/internal/api"
	"github.com/berglift/berglift/internal/config"
	"github.com/berglift/berglift/internal/retry"
)

const (
	agingRows    = 1_000_000
	levelsOffBy  = 1.5
	sampleEvery  = 100 * time.Millisecond
	updateEvery  = 8 * time.Millisecond
	probeWaiters = 2
)

// vitals are what must level off: commit time in ms, metadata in kB, data
// files, and resident MB.
type vitals [4]float64

var vitalNames = [...]string{"commit %.1f to %.1f ms", "metadata %.0f to %.0f kB", "%.1f to %.1f files", "memory %.0f to %.0f MB"}

type sample struct {
	commits int64
	vitals  vitals
}

// manyCommits makes tiny commits as fast as they go, and compares the last
// tenth of them with the second.
func (b *bench) manyCommits(ctx context.Context) (r result, err error) {
	if err := b.fill(ctx, agingRows); err != nil {
		return r, err
	}
	err = b.withPipeline("orders", func(daemon *rig.Daemon) error {
		if err := errors.Join(daemon.Launch(), awaitZeroLag(daemon)); err != nil {
			return err
		}
		samples, err := b.age(ctx, daemon)
		if err != nil {
			return err
		}
		used, err := usageOf(daemon)
		r = b.compareTenths(append(samples, commitTimes(daemon.Log())...))
		r.peakBytes = used.peakBytes
		return errors.Join(err, awaitZeroLag(daemon), b.check(ctx, daemon, "orders"))
	}, "--log-level", "debug", "--log-format", "json")
	return r, err
}

func (b *bench) age(ctx context.Context, daemon *rig.Daemon) (samples []sample, err error) {
	running, stop := context.WithCancel(ctx)
	var group errgroup.Group
	group.Go(func() (err error) {
		for err == nil && retry.Pause(running, updateEvery) == nil {
			err = b.exec(ctx, fmt.Sprintf("UPDATE orders SET quantity = quantity + 1 WHERE id = (SELECT 1 + floor(random() * %d)::bigint)", agingRows))
		}
		return err
	})
	client := api.NewClient(config.Target{DataDir: daemon.DataDir})
	defer client.Close()
	for range probeWaiters {
		group.Go(func() error {
			for running.Err() == nil {
				_ = client.Wait(running, nil)
			}
			return nil
		})
	}
	samples, err = b.sampleVitals(running, daemon)
	stop()
	return samples, errors.Join(err, group.Wait())
}

func (b *bench) sampleVitals(ctx context.Context, daemon *rig.Daemon) (samples []sample, err error) {
	catalog, err := openCatalog(daemon.Catalog())
	if err != nil {
		return nil, err
	}
	defer catalog.Close()
	for commits := int64(0); commits < int64(b.commits) && err == nil; err = errors.Join(err, retry.Pause(ctx, sampleEvery)) {
		location, err := metadataPath(ctx, catalog)
		if err != nil {
			return nil, err
		}
		info, statErr := os.Stat(location)
		status, statusErr := daemon.Status()
		used, usageErr := usageOf(daemon)
		if err := errors.Join(statErr, statusErr, usageErr); err != nil {
			return nil, err
		}
		table := status.Tables[0]
		commits = table.Commits
		samples = append(samples, sample{commits, vitals{1: float64(info.Size()) / 1e3, 2: float64(table.DataFiles), 3: float64(used.residentBytes) / 1e6}})
	}
	return samples, err
}

func commitTimes(log string) (samples []sample) {
	for line := range strings.Lines(log) {
		var entry struct {
			Msg  string
			Took time.Duration
		}
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "committed" {
			samples = append(samples, sample{int64(len(samples)), vitals{0: entry.Took.Seconds() * 1000}})
		}
	}
	return samples
}

func (b *bench) compareTenths(samples []sample) result {
	mean := func(vital int, tenth int64) float64 {
		var sum, count float64
		for _, s := range samples {
			if s.commits*10/int64(b.commits) == tenth && s.vitals[vital] > 0 {
				sum, count = sum+s.vitals[vital], count+1
			}
		}
		return sum / count
	}
	var figures []string
	r := result{measure: short(b.commits) + " commits, second tenth to last", target: fmt.Sprintf("within %.1f times", levelsOffBy), met: true}
	for vital, format := range vitalNames {
		early, late := mean(vital, 1), mean(vital, 9)
		figures, r.met = append(figures, fmt.Sprintf(format, early, late)), r.met && late <= levelsOffBy*early
	}
	r.figure = strings.Join(figures, ", ")
	return r
}
