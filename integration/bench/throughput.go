package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/berglift/berglift/integration/rig"
	"github.com/berglift/berglift/internal/testbed"
)

func short(count int) string {
	return strings.ReplaceAll(humanize.SIWithDigits(float64(count), 1, ""), " ", "")
}

func (b *bench) load(ctx context.Context) (result, error) {
	if err := b.fill(ctx, b.rows); err != nil {
		return result{}, err
	}
	job := compared{measure: "Load of " + short(b.rows) + " rows", limitName: "COPY", count: b.rows, target: 0.45}
	return job.repeat(b.rounds, func() (r round, err error) {
		limit, err := b.timeTool(ctx, "psql", "--no-psqlrc", "--command", "COPY orders TO STDOUT (FORMAT binary)")
		if err != nil {
			return r, err
		}
		err = b.withPipeline("orders", func(daemon *rig.Daemon) (err error) {
			r, err = b.timeCatchUp(ctx, daemon)
			return err
		})
		r.limit = limit
		return r, err
	})
}

func (b *bench) drainOnDisk(ctx context.Context) (result, error) { return b.drain(ctx, "", 1.25) }

func (b *bench) drainThroughKafka(ctx context.Context) (result, error) {
	broker, err := testbed.StartKafka(testbed.KafkaOptions{})
	if err != nil {
		return result{}, err
	}
	r, err := b.drain(ctx, " through Kafka", 0.9, "--kafka", broker.Addr())
	return r, errors.Join(err, broker.Close())
}

// drain times the catching up on changes made while the daemon was stopped.
func (b *bench) drain(ctx context.Context, via string, target float64, flags ...string) (r result, err error) {
	if err := b.fill(ctx, b.rows); err != nil {
		return r, err
	}
	job := compared{measure: "Drain of " + short(b.changes) + " changes" + via, limitName: "pg_recvlogical", count: b.changes, target: target}
	err = b.withPipeline("orders", func(daemon *rig.Daemon) (err error) {
		if _, err := b.timeCatchUp(ctx, daemon); err != nil {
			return err
		}
		r, err = job.repeat(b.rounds, func() (round, error) {
			limit, err := b.changeAndTimeLimit(ctx)
			if err != nil {
				return round{}, err
			}
			r, err := b.timeCatchUp(ctx, daemon)
			r.limit = limit
			return r, err
		})
		return err
	}, flags...)
	return r, err
}

// changeAndTimeLimit makes a round's changes, and has pg_recvlogical read them
// with the options that berglift uses.
func (b *bench) changeAndTimeLimit(ctx context.Context) (time.Duration, error) {
	if err := b.exec(ctx, "SELECT pg_create_logical_replication_slot('reference', 'pgoutput')"); err != nil {
		return 0, err
	}
	if err := b.change(ctx, b.changes/changesPerTransaction); err != nil {
		return 0, err
	}
	var end string
	if err := b.conn.QueryRow(ctx, "SELECT pg_current_wal_insert_lsn()::text").Scan(&end); err != nil {
		return 0, err
	}
	if err := b.exec(ctx, "CHECKPOINT"); err != nil {
		return 0, err
	}
	limit, err := b.timeTool(ctx, "pg_recvlogical", "--slot", "reference", "--start", "--no-loop", "--endpos", end, "--file", "-", "--fsync-interval", "0",
		"--option", "proto_version=1", "--option", "binary=true", "--option", "publication_names=berglift_bench")
	return limit, errors.Join(err, b.awaitIdleSlots(), b.exec(ctx, "SELECT pg_drop_replication_slot('reference')"))
}

// hugeTransaction updates every row of a large table in one statement.
func (b *bench) hugeTransaction(ctx context.Context) (r result, err error) {
	if err := b.fill(ctx, b.hugeRows); err != nil {
		return r, err
	}
	err = b.withPipeline("orders", func(daemon *rig.Daemon) error {
		if _, err := b.timeCatchUp(ctx, daemon); err != nil {
			return err
		}
		if err := b.exec(ctx, "UPDATE orders SET quantity = quantity + 1", "CHECKPOINT"); err != nil {
			return err
		}
		took, err := b.timeCatchUp(ctx, daemon)
		r = result{
			measure: "One transaction of " + short(b.hugeRows) + " rows", target: "completes", met: true, peakBytes: took.usage.peakBytes,
			figure: fmt.Sprintf("%.1f s, %.1f CPU seconds", took.product.Seconds(), took.usage.cpu.Seconds()),
		}
		return err
	})
	return r, err
}
