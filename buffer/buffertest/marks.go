package buffertest

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berglift/berglift/buffer"
)

func markCoversItsCut(t *testing.T, site Site) {
	p := Start(t, site)
	p.Append(0, "a")
	p.Writer.Cut(buffer.Note{Position: "skipped"})
	p.Append(1, "", "bb")
	cut := p.Writer.Cut(buffer.Note{Position: "cut"})
	p.Append(0, "later")
	mark, err := p.Writer.Commit(t.Context(), cut)
	Must(t, err)

	Equal(t, "position", p.Last().Position, "cut")
	p.Expect(0, origin, "a")
	p.Expect(1, origin, "", "bb")
	p.Expect(2, origin)
	end := mark.Streams[1].End
	Equal(t, "totals", end, buffer.Cursor{Seq: 2, Offset: end.Offset, Changes: 2, Bytes: 2})
	Equal(t, "held", p.Held(0), 6)
	Equal(t, "size", p.Size(), 8)

	p.Commit("next")
	Equal(t, "frames in the earlier mark", mark.Streams[0].End.Seq, 1)
	p.Expect(0, mark.Streams[0].End, "later")
}

func marksSurviveReopening(t *testing.T, site Site) {
	p := Open(t, site)
	id := p.ID()
	Equal(t, "a new buffer is empty", p.Last().Streams == nil && p.Last().Position == "", true)
	p.Restart()
	p.Append(3, "a", "b")
	through := time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)
	mark, err := p.Writer.Commit(t.Context(), p.Writer.Cut(buffer.Note{Position: "1", Through: through}))
	Must(t, err)

	other := Open(t, site)
	Equal(t, "id", other.ID(), id)
	Equal(t, "through", other.Last().Through.Equal(through), true)
	Equal(t, "same streams", maps.Equal(other.Last().Streams, mark.Streams), true)
	Equal(t, "size", other.Size(), 2)
	other.Expect(3, origin, "a", "b")

	p.Append(3, "c")
	p.Commit("opening fenced nobody")
	other.Restart()
	other.Expect(3, origin, "a", "b", "c")
}

func largeFramesArriveWhole(t *testing.T, site Site) {
	frames := []string{Random(1<<20 - 40), "small", Random(1 << 20), Random(3 << 20), Random(4 << 20), Random(80 << 20), "last"}
	p := Start(t, site)
	p.Append(0, frames...)
	p.Commit("1")
	places := p.Expect(0, origin, frames...)
	Open(t, site).Expect(0, places[5], "last")
}

func stateIsStoredOnce(t *testing.T, site Site) {
	p := Start(t, site)
	commit := func(state []byte) buffer.Journal {
		_, err := p.Writer.Commit(t.Context(), p.Writer.Cut(buffer.Note{State: state}))
		Must(t, err)
		Equal(t, "state is recovered", bytes.Equal(Open(t, site).Last().State, state), true)
		store := site.Open(t)
		defer func() { Must(t, store.Close()) }()
		journal, err := store.Load(t.Context())
		Must(t, err)
		return journal
	}
	commit([]byte("small"))
	commit(nil)
	for range 2 {
		state := []byte(Random(3 << 20))
		commit(state)
		journal := commit(bytes.Clone(state))
		Equal(t, "the journal holds one state", len(bytes.Join(journal.Entries, nil)) < 4<<20, true)
	}
	state := p.Last().State
	p.Restart()
	Equal(t, "state is carried over", bytes.Equal(Open(t, site).Last().State, state), true)
}

func streamsAppearAtAnyTime(t *testing.T, site Site) {
	const streams = 150
	p := Start(t, site)
	for _, round := range []string{"a", "b"} {
		for s := range buffer.StreamID(streams) {
			p.Append(s, fmt.Sprint(round, s))
		}
		p.Commit(round)
	}
	other := Open(t, site)
	for s := range buffer.StreamID(streams) {
		other.Expect(s, origin, fmt.Sprint("a", s), fmt.Sprint("b", s))
	}
	Equal(t, "a negative id is refused", p.Writer.Append(t.Context(), -1, nil, 0) != nil, true)
}

func readersFollowWriter(t *testing.T, site Site) {
	const streams, rounds = 4, 30
	p := Start(t, site)
	readers, ctx := errgroup.WithContext(t.Context())
	for s := range buffer.StreamID(streams) {
		readers.Go(func() error { return follow(ctx, p.Buffer, s, rounds) })
	}
	for round := range rounds {
		for s := range buffer.StreamID(streams) {
			p.Append(s, strconv.Itoa(round)+" "+Random(20<<10))
		}
		cut := p.Writer.Cut(buffer.Note{})
		var committer errgroup.Group
		committer.Go(func() error {
			_, err := p.Writer.Commit(t.Context(), cut)
			return err
		})
		p.Append(streams, "during the commit")
		Must(t, committer.Wait())
		if round%10 == 3 {
			p.Append(buffer.StreamID(round%streams), "abandoned")
			p.Restart()
		}
	}
	Must(t, readers.Wait())
	Equal(t, "size", p.Size(), p.Held(streams))
}

// follow reads and releases frames that start with their own number.
func follow(ctx context.Context, b *buffer.Buffer, s buffer.StreamID, frames uint64) error {
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	for at := origin; at.Seq < frames && ctx.Err() == nil; <-tick.C {
		for frame, err := range b.Read(ctx, s, at, b.Last().Streams[s].End) {
			if err != nil {
				return err
			}
			if !bytes.HasPrefix(frame.Payload, fmt.Appendf(nil, "%d ", at.Seq)) {
				return fmt.Errorf("frame %d of stream %d is %.20q", at.Seq, s, frame.Payload)
			}
			at = frame.Next
		}
		b.Release(s, at)
	}
	return ctx.Err()
}

func endedContextStopsCalls(t *testing.T, site Site) {
	p := Start(t, site)
	p.Append(0, "a")
	end := p.Commit("1").Streams[0].End
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, err := range p.Read(ended, 0, origin, end) {
		Is(t, err, context.Canceled)
	}
	Is(t, p.Writer.Append(ended, 0, []byte("b"), 1), context.Canceled)
	_, err := p.TryCommit("the writer is dead")
	Is(t, err, context.Canceled)
	_, err = p.Begin(ended)
	Is(t, err, context.Canceled)
	p.Restart()
	p.Expect(0, origin, "a")
}
