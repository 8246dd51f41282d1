package buffertest

import (
	"testing"

	"github.com/berglift/berglift/buffer"
)

// abandon leaves unmarked frames in stream 0. The commit gives them time to
// reach the store.
func (p *Process) abandon(payloads ...string) {
	p.t.Helper()
	before := p.Writer.Cut(p.Last().Note)
	p.Append(0, payloads...)
	_, err := p.Writer.Commit(p.t.Context(), before)
	Must(p.t, err)
}

func abandonedFramesAreNeverRead(t *testing.T, site Site) {
	p := Start(t, site)
	p.abandon("x")
	p.Restart()
	p.Append(0, "a")
	p.Commit("1")
	p.abandon("x", Random(3<<20))
	p.Restart()
	Equal(t, "size", p.Size(), 1)
	p.abandon("x", "x", "x")
	Must(t, p.Close())

	p = Start(t, site)
	p.Append(0, "b", "c")
	p.Commit("2")
	p.abandon("x")
	p.Restart()
	p.Append(0, "d")
	p.Commit("3")

	want := []string{"a", "b", "c", "d"}
	other := Open(t, site)
	for i, place := range p.Expect(0, origin, want...) {
		other.Expect(0, place, want[i+1:]...)
		var last buffer.Cursor
		for frame, err := range other.Read(t.Context(), 0, origin, place) {
			Must(t, err)
			last = frame.Next
		}
		Equal(t, "end of a partial read", last, place)
	}
}

func beginFencesEarlierWriter(t *testing.T, site Site) {
	p := Start(t, site)
	old := p.Writer
	cut := old.Cut(buffer.Note{Position: "old"})
	p.Restart()
	Is(t, old.Append(t.Context(), 0, []byte("x"), 1), buffer.ErrFenced)
	_, err := old.Commit(t.Context(), cut)
	Is(t, err, buffer.ErrFenced)
	old.Close()
	p.Commit("new")
}

func zombieFramesAreNeverRead(t *testing.T, site Site) {
	zombie := Start(t, site)
	zombie.Append(0, "a")
	zombie.Commit("1")

	p := Start(t, site)
	want := []string{"a"}
	for range 3 {
		want = append(want, Random(5<<19), "b")
		zombie.Append(0, Random(5<<19), "x")
		p.Append(0, want[len(want)-2:]...)
	}
	p.Commit("2")
	_, err := zombie.TryCommit("zombie")
	Is(t, err, buffer.ErrFenced)
	want = append(want, "c")
	p.Append(0, "c")
	p.Commit("3")

	p.Expect(0, origin, want...)
	zombie.Restart()
	Equal(t, "position", zombie.Last().Position, "3")
	zombie.Expect(0, origin, want...)
}

func zombieResetDropsNothing(t *testing.T, site Site) {
	first := Random(1 << 20)
	zombie := Start(t, site)
	zombie.Append(0, first)
	zombie.Commit("1")
	p := Start(t, site)
	p.Append(0, "b")
	p.Commit("2")

	zombie.Append(0, Random(1<<20))
	zombie.Writer.Reset(0)
	Await(t, "the zombie learns that it is fenced", func() bool {
		return zombie.Writer.Append(t.Context(), 1, nil, 0) != nil
	})
	_, err := zombie.TryCommit("zombie")
	Is(t, err, buffer.ErrFenced)
	zombie.Restart()
	zombie.Expect(0, origin, first, "b")
}

func lostBufferStartsAnew(t *testing.T, site Site) { Survives(t, site, site.Lose) }

// Survives checks that a running writer notices a loss that takes the marks
// with it, and that the buffer then starts anew.
func Survives(t *testing.T, site Site, lose func(*testing.T)) {
	p := Start(t, site)
	p.Append(0, "old", "old")
	id, end := p.ID(), p.Commit("1").Streams[0].End
	lose(t)
	Await(t, "the writer dies", func() bool {
		_, err := p.TryCommit("2")
		return err != nil
	})

	p.Restart()
	Equal(t, "the id changed", p.ID() != id, true)
	Equal(t, "the mark is empty", p.Last().Streams == nil && p.Last().Position == "", true)
	Equal(t, "size", p.Size(), 0)
	p.ExpectGap(0, origin, end)
	p.Append(0, "a")
	p.Commit("1")
	other := Open(t, site)
	Equal(t, "id", other.ID(), p.ID())
	other.Expect(0, origin, "a")
}
