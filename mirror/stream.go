package mirror

import (
	"context"
	"time"

	"github.com/berglift/berglift/capture"
	"github.com/berglift/berglift/lag"
	"github.com/berglift/berglift/lake"
)

// eagerBytes of frames are merged without waiting for the commit to fall due,
// so that the work overlaps capture's.
const eagerBytes = 12 << 20

// resume streams from the checkpoint on main.
func (m *mirror) resume(ctx context.Context, table *lake.Table, published checkpoint) error {
	branch, err := table.Open(lake.Main, m.entry.Schema)
	if err != nil {
		return err
	}
	a, err := m.newApplier(table, branch, published.Cursor)
	if err != nil {
		return err
	}
	defer a.merger.Close()
	return a.stream(ctx)
}

// stream keeps main up with the marks. It returns nil only for a retired table.
func (a *applier) stream(ctx context.Context) error {
	a.logger.Info("streaming")
	a.report.Applied(a.committed.Changes)
	a.report.Enter(lag.Streaming)
	interval := a.CommitInterval(a.entry.Name)
	due := time.Now().Add(interval)
	for {
		view, err := a.view(ctx, 0)
		if err != nil {
			return err
		}
		var timer <-chan time.Time
		switch end := view.Mark.Streams[a.entry.Stream].End; {
		case !view.Ours:
		case view.Probe.Seq == 0 && end.Seq < a.committed.Seq:
			// Until capture has begun, the buffer may not show its last mark.
		case end.Seq == a.committed.Seq:
			a.settle(view)
			if a.entry.Phase == capture.Retired {
				return nil
			}
		case view.Urgent > a.visible || a.entry.Phase == capture.Retired || !time.Now().Before(due):
			due = time.Now().Add(interval)
			if err := a.commit(ctx, view, a.branch.Commit); err != nil {
				return err
			}
			continue
		case end.Bytes-a.merged.Bytes >= eagerBytes:
			if err := a.mergeThrough(ctx, view); err != nil {
				return err
			}
			continue
		default:
			timer = time.After(time.Until(due))
		}
		select {
		case <-view.Superseded:
		case <-timer:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
