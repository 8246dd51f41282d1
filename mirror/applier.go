package mirror

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/berglift/berglift/apply"
	"github.com/berglift/berglift/buffer"
	"github.com/berglift/berglift/capture"
	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/lag"
	"github.com/berglift/berglift/lake"
)

const (
	// chunkBytes of changes are merged at a time. More than that becomes
	// several files in one commit.
	chunkBytes = 48 << 20
	// mergeMemory is what the chunks of all tables may hold together.
	mergeMemory = 2 * chunkBytes
	// frameExpansion is a cautious guess at how much a frame grows when decoded.
	frameExpansion = 16
)

// applier moves a table's stream into an open branch.
type applier struct {
	*mirror
	upkeep
	table  *lake.Table
	branch *lake.Branch
	merger *apply.Merger
	// The stream is in the branch up to merged, and durable up to committed.
	merged, committed buffer.Cursor
	// visible is the last probe that readers can see through.
	visible uint64
	// commitTime is what the last commit took, without its merges.
	commitTime time.Duration
	due        time.Time
}

func (m *mirror) newApplier(ctx context.Context, table *lake.Table, branch *lake.Branch, at buffer.Cursor) (*applier, error) {
	if err := branch.Arrange(ctx, m.settings.Layout); err != nil {
		return nil, err
	}
	dir, now := filepath.Join(m.CacheDir, table.UUID()), time.Now()
	merger, err := apply.New(branch, m.entry.Schema, filepath.Join(dir, "keys"))
	m.report.Stored(len(branch.Files()))
	return &applier{
		mirror: m, table: table, branch: branch, merger: merger, merged: at, committed: at,
		upkeep: upkeep{tidied: now, sweeps: sweeps{path: filepath.Join(dir, "condemned.json"), last: now, changed: true}},
	}, err
}

// mergeThrough merges the stream up to the view's mark.
func (a *applier) mergeThrough(ctx context.Context, view *capture.View) error {
	end := view.Mark.Streams[a.entry.Stream].End
	if end.Seq == a.merged.Seq {
		return nil
	}
	if end.Seq < a.merged.Seq {
		return fmt.Errorf("%w: the buffer is older than the table's checkpoint", buffer.ErrGap)
	}
	share := min(chunkBytes, (end.Bytes-a.merged.Bytes)*frameExpansion)
	if err := a.memory.Acquire(ctx, share); err != nil {
		return err
	}
	defer a.memory.Release(share)
	chunk := chunk{merger: a.merger}
	for frame, err := range a.Buffer.Read(ctx, a.entry.Stream, a.merged, end) {
		if err != nil {
			return err
		}
		batch, err := change.DecodeFrame(frame.Payload)
		if err == nil {
			err = chunk.add(ctx, batch)
		}
		if err != nil {
			return err
		}
	}
	a.merged = end
	return chunk.flush(ctx)
}

// commit makes the source's state at the view's mark readable.
func (a *applier) commit(ctx context.Context, view *capture.View, send func(context.Context, string) error) error {
	if err := a.mergeThrough(ctx, view); err != nil {
		return err
	}
	began := time.Now()
	if err := send(ctx, checkpoint{Generation: a.entry.Generation, Cursor: a.merged, Through: view.Probe.Sent}.encode()); err != nil {
		return err
	}
	a.logger.Debug("committed", "changes", a.merged.Changes-a.committed.Changes, "snapshot", a.branch.SnapshotID(), "took", time.Since(began))
	a.committed, a.commitTime = a.merged, time.Since(began)
	a.noteCommit()
	a.report.Committed(a.committed.Changes)
	a.report.Enter(lag.Streaming)
	a.settle(view)
	return nil
}

// settle reports that main holds all of the view, and lets its frames go.
func (a *applier) settle(view *capture.View) {
	a.Buffer.Release(a.entry.Stream, a.committed)
	a.visible = view.Probe.Seq
	a.report.Visible(view.Probe)
}

// chunk gathers batches until there are enough for one merge.
type chunk struct {
	merger  *apply.Merger
	batches []change.Batch
	bytes   int
}

func (c *chunk) add(ctx context.Context, batch change.Batch) error {
	c.batches, c.bytes = append(c.batches, batch), c.bytes+batch.Bytes
	if c.bytes < chunkBytes {
		return nil
	}
	return c.flush(ctx)
}

func (c *chunk) flush(ctx context.Context) error {
	batches := c.batches
	c.batches, c.bytes = nil, 0
	if len(batches) == 0 {
		return nil
	}
	for _, batch := range batches {
		defer batch.Release()
	}
	return c.merger.Merge(ctx, batches)
}
