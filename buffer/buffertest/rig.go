// Package buffertest is the contract that a buffer meets on every store.
package buffertest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/berglift/berglift/buffer"
)

// Site is the place of one buffer, which several processes may open.
type Site interface {
	// Open returns a store that shares no memory with the others.
	Open(t *testing.T) buffer.Store
	// Stored is about how many bytes of frames take up space.
	Stored(t *testing.T) int64
	// Lose destroys the buffer.
	Lose(t *testing.T)
}

// Process is one user of a site. Its methods fail the test on any error.
type Process struct {
	*buffer.Buffer
	Writer *buffer.Writer
	t      *testing.T
}

// Open opens the site's buffer until the test ends.
func Open(t *testing.T, site Site) *Process {
	t.Helper()
	b, err := buffer.Open(t.Context(), site.Open(t))
	Must(t, err)
	t.Cleanup(func() { Must(t, b.Close()) })
	return &Process{Buffer: b, t: t}
}

// Start opens the site's buffer and begins an epoch.
func Start(t *testing.T, site Site) *Process {
	t.Helper()
	p := Open(t, site)
	p.Restart()
	return p
}

// Restart begins an epoch.
func (p *Process) Restart() {
	p.t.Helper()
	var err error
	p.Writer, err = p.Begin(p.t.Context())
	Must(p.t, err)
}

// Append appends a frame of one change for each payload.
func (p *Process) Append(s buffer.StreamID, payloads ...string) {
	p.t.Helper()
	for _, payload := range payloads {
		Must(p.t, p.Writer.Append(p.t.Context(), s, []byte(payload), 1))
	}
}

// Commit marks all that has been appended.
func (p *Process) Commit(position string) buffer.Mark {
	p.t.Helper()
	mark, err := p.TryCommit(position)
	Must(p.t, err)
	return mark
}

// TryCommit is Commit for when an error is expected.
func (p *Process) TryCommit(position string) (buffer.Mark, error) {
	return p.Writer.Commit(p.t.Context(), p.Writer.Cut(buffer.Note{Position: position}))
}

// Expect checks a stream's frames from a cursor to the last mark, and returns
// the place after each.
func (p *Process) Expect(s buffer.StreamID, from buffer.Cursor, want ...string) []buffer.Cursor {
	p.t.Helper()
	end := p.Last().Streams[s].End
	var places []buffer.Cursor
	for frame, err := range p.Read(p.t.Context(), s, from, end) {
		Must(p.t, err)
		if i := len(places); i >= len(want) || !bytes.Equal(frame.Payload, []byte(want[i])) {
			p.t.Fatalf("stream %d: frame %d is %.20q (%d bytes), want %.20q", s, i, frame.Payload, len(frame.Payload), want[i:min(i+1, len(want))])
		}
		places = append(places, frame.Next)
	}
	Equal(p.t, "frames", len(places), len(want))
	if len(places) > 0 {
		Equal(p.t, "place after the last frame", places[len(places)-1], end)
	}
	return places
}

// ExpectGap checks that a read ends with ErrGap, and returns how many frames
// came before it.
func (p *Process) ExpectGap(s buffer.StreamID, from, to buffer.Cursor) (frames int) {
	p.t.Helper()
	for _, err := range p.Read(p.t.Context(), s, from, to) {
		if err != nil {
			Is(p.t, err, buffer.ErrGap)
			return frames
		}
		frames++
	}
	p.t.Fatalf("stream %d: read %d frames and no gap", s, frames)
	return frames
}

// Random returns n bytes that do not compress.
func Random(n int) string {
	data := make([]byte, n)
	_, _ = rand.Read(data)
	return string(data)
}

// Must fails the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Is fails the test unless err is target.
func Is(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// Await polls until a condition holds.
func Await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(time.Minute); !holds(); <-tick.C {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
