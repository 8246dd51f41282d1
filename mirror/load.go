package mirror

import (
	"context"
	"errors"
	"time"

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/lag"
	"github.com/berglift/berglift/lake"
	"github.com/berglift/berglift/snapshot"
)

// load copies the table to the staging branch, replays its stream over the
// copy, publishes it, and streams. table is nil if it has to be created.
func (m *mirror) load(ctx context.Context, table *lake.Table) error {
	view, err := m.view(ctx, 0)
	if err != nil {
		return err
	}
	start := view.Mark.Streams[m.entry.Stream].Start
	m.report.Applied(start.Changes)
	m.report.Enter(lag.Loading)
	// The source is read only once capture has found it to be the right one.
	if _, err := m.view(ctx, 1); err != nil {
		return err
	}
	if table == nil {
		if table, err = m.Lake.Create(ctx, m.Target(m.entry.Name), m.owner, m.entry.Schema); err != nil {
			return err
		}
		table.OnRetry = m.fail
	}
	began := time.Now()
	branch, err := m.copy(ctx, table)
	if err != nil {
		return err
	}
	a, err := m.newApplier(table, branch, start)
	if err != nil {
		return err
	}
	defer a.merger.Close()
	if err := a.catchUp(ctx); err != nil {
		return err
	}
	m.logger.Info("table is published", "took", time.Since(began).Round(time.Millisecond))
	return a.stream(ctx)
}

func (m *mirror) copy(ctx context.Context, table *lake.Table) (*lake.Branch, error) {
	branch, resume, err := m.openStaging(table)
	if err != nil {
		return nil, err
	}
	m.logger.Info("loading", "resumed", resume != nil)
	return branch, m.Copier.Copy(ctx, snapshot.Job{
		Table: m.entry.Table, Stamp: m.entry.Began, Branch: branch, Resume: resume, Report: m.report.Copied,
		Commit: func(ctx context.Context, progress snapshot.Progress) error {
			return branch.Commit(ctx, checkpoint{Generation: m.entry.Generation, Load: &progress}.encode())
		},
	})
}

// openStaging takes up this generation's load, or else starts one.
func (m *mirror) openStaging(table *lake.Table) (*lake.Branch, *snapshot.Progress, error) {
	staged, err := readCheckpoint(table, lake.Staging)
	if err != nil {
		return nil, nil, err
	}
	if staged.Generation == m.entry.Generation {
		branch, err := table.Open(lake.Staging, m.entry.Schema)
		if !errors.Is(err, lake.ErrChanged) {
			return branch, staged.Load, err
		}
	}
	return table.Stage(m.entry.Schema), nil, nil
}

// catchUp replays the stream until it has passed every read of the source, and
// publishes the result. Nothing of it is committed before that, so a restart
// replays from the start.
func (a *applier) catchUp(ctx context.Context) error {
	a.logger.Info("catching up")
	a.report.Enter(lag.CatchingUp)
	a.merger.BeginCatchUp()
	for {
		view, err := a.view(ctx, a.Capture.Probe(false))
		if err != nil {
			return err
		}
		if err := a.mergeThrough(ctx, view); err != nil {
			return err
		}
		lacking := a.merger.CaughtUp()
		if len(lacking) == 0 {
			return a.commit(ctx, view, a.branch.Publish)
		}
		if err := a.reread(ctx, lacking); err != nil {
			return err
		}
	}
}

func (a *applier) reread(ctx context.Context, lacking []change.Keys) error {
	chunk := chunk{merger: a.merger}
	err := a.Copier.Reread(ctx, a.entry.Table, lacking, a.entry.Began, func(batch change.Batch) error {
		return chunk.add(ctx, batch)
	})
	if err != nil {
		return err
	}
	return chunk.flush(ctx)
}
