// Package capture runs a source's log into the buffer, and keeps the list of
// the tables that it follows.
package capture

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/berglift/berglift/buffer"
	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/internal/retry"
)

// Capture is the only writer of a buffer.
type Capture struct {
	source Source
	buffer *buffer.Buffer
	limit  int64
	logger *slog.Logger
	probes *probes
	view   atomic.Pointer[View]

	mu       sync.Mutex
	failure  error
	requests []request
}

// request is a change to the list of tables, made at the first probe from seq
// on. It stays queued until a mark has made it durable.
type request struct {
	seq        uint64
	name       change.Name
	generation string
	grant      func(*roster, *member)
}

// New takes up the buffer's last mark. The buffer is kept under limit bytes.
func New(source Source, b *buffer.Buffer, limit int64, logger *slog.Logger) (*Capture, error) {
	mark := b.Last()
	state, err := StateOf(mark)
	if err != nil {
		return nil, err
	}
	c := &Capture{source: source, buffer: b, limit: limit, logger: logger, probes: newProbes(), failure: errStarting}
	c.view.Store(&View{State: state, Mark: mark, Probe: change.Probe{Sent: mark.Through}, Superseded: make(chan struct{})})
	return c, nil
}

var errStarting = errors.New("connecting to the source")

// Run captures until ctx ends, connecting again after each failure. It gives
// up if another process takes over, or if the source was never usable.
func (c *Capture) Run(ctx context.Context) error {
	var connected atomic.Bool
	var maintenance sync.WaitGroup
	defer maintenance.Wait()
	outside, stop := context.WithCancel(ctx)
	defer stop()
	maintenance.Go(func() {
		for retry.Pause(outside, ProbeInterval) == nil {
			if connected.Load() && c.Failure() != nil {
				_ = c.source.Maintain(outside) // the next session reports what is wrong
			}
		}
	})
	err := retry.Do(ctx, c.fail, func() error {
		err := c.runSession(ctx, func() { connected.Store(true) })
		if errors.Is(err, buffer.ErrFenced) || errors.Is(err, ErrUnusable) && !connected.Load() {
			return retry.Stop(err)
		}
		return err
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (c *Capture) fail(err error) {
	if errors.Is(err, ErrReconnect) {
		c.logger.Info("reconnecting", "reason", err)
		return
	}
	c.logger.Warn("capture stopped and will try again", "error", err)
	c.setFailure(err)
	// What was buffered before the source went away can still be applied.
	if view := *c.View(); errors.Is(err, ErrUnreachable) && !view.Ours && view.Address == c.source.Address() {
		c.publish(view)
	}
}

func (c *Capture) setFailure(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failure = err
}

// Failure says why capture is not running, or is nil.
func (c *Capture) Failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failure
}

// View returns the latest view.
func (c *Capture) View() *View { return c.view.Load() }

func (c *Capture) publish(view View) {
	view.Ours, view.Superseded = true, make(chan struct{})
	close(c.view.Swap(&view).Superseded)
}

// Probe has a probe sent at once, and returns its Seq. An urgent one makes
// every table commit when it arrives.
func (c *Capture) Probe(urgent bool) uint64 { return c.probes.ask(urgent) }

// Await returns the first view that covers probe seq.
func (c *Capture) Await(ctx context.Context, seq uint64) (*View, error) {
	for {
		view := c.View()
		if view.Probe.Seq >= seq {
			return view, nil
		}
		select {
		case <-view.Superseded:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Reload ends the generation of entry, if it is still the table's, and begins
// a new one. That is durable once a view covers the returned probe.
func (c *Capture) Reload(entry Entry, reason string) uint64 {
	return c.enqueue(entry, func(r *roster, m *member) {
		if m.Phase != Retired && m.Phase != Unfit {
			r.Reload(m.Name, reason)
		}
	})
}

// Forget removes a Retired table.
func (c *Capture) Forget(entry Entry) {
	c.enqueue(entry, func(r *roster, m *member) {
		if m.Phase == Retired {
			r.remove(m)
		}
	})
}

// Published records that the generation of entry has reached the lake.
func (c *Capture) Published(entry Entry) {
	c.enqueue(entry, func(r *roster, m *member) { m.Published, r.changed = true, true })
}

func (c *Capture) enqueue(entry Entry, grant func(*roster, *member)) uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	seq := c.probes.ask(false)
	c.requests = append(c.requests, request{seq: seq, name: entry.Name, generation: entry.Generation, grant: grant})
	return seq
}

// due lists the requests that fall to the probes above after, through seq.
func (c *Capture) due(after, seq uint64) (due []request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	durable := c.View().Probe.Seq
	for len(c.requests) > 0 && c.requests[0].seq <= durable {
		c.requests = c.requests[1:]
	}
	for _, r := range c.requests {
		if after < r.seq && r.seq <= seq {
			due = append(due, r)
		}
	}
	return due
}
