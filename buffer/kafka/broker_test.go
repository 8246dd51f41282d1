package kafka

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/berglift/berglift/buffer"
	bt "github.com/berglift/berglift/buffer/buffertest"
)

// These tests disturb the broker, so they do not run in parallel.

func TestCallsEndWithTheirContextWhileBrokerIsPaused(t *testing.T) {
	s := newSite(t)
	p := bt.Start(t, s)
	p.Append(0, "a")
	end := p.Commit("1").Streams[0].End
	idle, closing := bt.Start(t, newSite(t)), bt.Start(t, newSite(t))
	bt.Must(t, broker.Pause())
	defer func() { bt.Must(t, broker.Resume()) }()

	promptly := func(what string, call func(context.Context) error) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		began := time.Now()
		if err := call(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) > 3*time.Second {
			t.Errorf("%s returned %v after %v", what, err, time.Since(began))
		}
	}
	promptly("Read", func(ctx context.Context) (err error) {
		for _, err = range p.Read(ctx, 0, origin, end) {
			continue
		}
		return err
	})
	promptly("Append", func(ctx context.Context) error { return p.Writer.Append(ctx, 0, make([]byte, 2*maxInFlight), 1) })
	promptly("Commit", func(ctx context.Context) error {
		_, err := idle.Writer.Commit(ctx, idle.Writer.Cut(buffer.Note{}))
		return err
	})
	promptly("Begin", func(ctx context.Context) error {
		_, err := p.Begin(ctx)
		return err
	})
	promptly("Open", func(ctx context.Context) error {
		_, err := Open(ctx, s.config)
		return err
	})
	closing.Append(0, "in flight")
	promptly("Close", func(context.Context) error { return errors.Join(closing.Close(), context.DeadlineExceeded) })

	bt.Must(t, broker.Resume())
	p.Restart()
	p.Append(0, "b")
	p.Commit("2")
	p.Expect(0, origin, "a", "b")
}

func TestRestartedBrokerIsWaitedOut(t *testing.T) {
	s := newSite(t)
	p := bt.Start(t, s)
	p.Append(0, "a")
	id, end := p.ID(), p.Commit("1").Streams[0].End
	bt.Must(t, broker.Stop())
	p.Append(0, "b")
	read, committed := make(chan error, 1), make(chan error, 1)
	go func() {
		var err error
		for _, err = range p.Read(t.Context(), 0, origin, end) {
			continue
		}
		read <- err
	}()
	go func() {
		_, err := p.TryCommit("2")
		committed <- err
	}()
	bt.Must(t, broker.Start())
	bt.Must(t, <-read)
	if err := <-committed; err != nil {
		t.Log("the writer died:", err)
		bt.Equal(t, "fenced", errors.Is(err, buffer.ErrFenced), false)
		if p.Restart(); p.Last().Position == "1" {
			p.Append(0, "b")
			p.Commit("2")
		}
	}
	bt.Equal(t, "id", p.ID(), id)
	p.Expect(0, origin, "a", "b")
}
