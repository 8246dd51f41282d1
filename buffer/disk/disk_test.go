package disk_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/berglift/berglift/buffer"
	bt "github.com/berglift/berglift/buffer/buffertest"
	"github.com/berglift/berglift/buffer/disk"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type site string

func newSite(t *testing.T) site { return site(filepath.Join(t.TempDir(), "data", "buffer")) }

func (s site) Open(t *testing.T) buffer.Store {
	store, err := disk.Open(string(s))
	bt.Must(t, err)
	return store
}

func (s site) Stored(t *testing.T) (size int64) {
	for _, path := range s.segments(t) {
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}
	}
	return size
}

func (s site) Lose(t *testing.T) { bt.Must(t, os.RemoveAll(string(s))) }

func (s site) marks() string { return filepath.Join(string(s), "marks") }

func (s site) segments(t *testing.T) []string {
	paths, err := filepath.Glob(filepath.Join(string(s), "frames", "*", "*"))
	bt.Must(t, err)
	return paths
}

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	bt.Must(t, err)
	return data
}

func write(t *testing.T, path string, data []byte) { bt.Must(t, os.WriteFile(path, data, 0o600)) }

func flipped(data []byte, i int) []byte {
	data = append([]byte(nil), data...)
	data[i] ^= 0x40
	return data
}

func TestContract(t *testing.T) {
	bt.Run(t, func(t *testing.T) bt.Site { return newSite(t) })
}

func TestLostMarksStartAnew(t *testing.T) {
	s := newSite(t)
	bt.Survives(t, s, func(t *testing.T) { bt.Must(t, os.Remove(s.marks())) })
}

func TestTornTailFallsBackToThePreviousMark(t *testing.T) {
	s := newSite(t)
	p := bt.Start(t, s)
	p.Append(0, "a")
	p.Commit("1")
	sound := len(read(t, s.marks()))
	p.Append(0, "torn")
	p.Commit("2")
	bt.Must(t, p.Close())
	marks, segment := read(t, s.marks()), s.segments(t)[0]
	write(t, segment, read(t, segment)[:s.Stored(t)-2])

	for length := sound; length < len(marks); length += 7 {
		for _, zeros := range []int{0, len(marks) - length} {
			write(t, s.marks(), append(marks[:length:length], make([]byte, zeros)...))
			other := bt.Open(t, s)
			bt.Equal(t, "id", other.ID(), p.ID())
			bt.Equal(t, "position", other.Last().Position, "1")
		}
	}
	p = bt.Start(t, s)
	p.Append(0, "b")
	p.Commit("2")
	bt.Open(t, s).Expect(0, buffer.Cursor{}, "a", "b")
}

func TestDamagedMarksStartAnew(t *testing.T) {
	s := newSite(t)
	p := bt.Start(t, s)
	p.Commit("1")
	followed := len(read(t, s.marks()))
	p.Commit("2")
	marks := read(t, s.marks())
	for _, i := range []int{0, 20, 70, followed - 1} {
		write(t, s.marks(), flipped(marks, i))
		other := bt.Open(t, s)
		bt.Equal(t, "the id changed", other.ID() != p.ID(), true)
		bt.Equal(t, "position", other.Last().Position, "")
	}
	_, err := p.TryCommit("3")
	bt.Equal(t, "the old writer is dead", err != nil, true)
}

func TestUnknownFormatIsRefused(t *testing.T) {
	s := newSite(t)
	bt.Must(t, bt.Start(t, s).Close())
	write(t, s.marks(), flipped(read(t, s.marks()), len("berglift buffer\n")))
	_, err := buffer.Open(t.Context(), s.Open(t))
	if err == nil || !strings.Contains(err.Error(), "unknown format 65") {
		t.Fatalf("got error %v", err)
	}
}

func TestAnyDamageToAFrameIsAGap(t *testing.T) {
	s := newSite(t)
	p := bt.Start(t, s)
	p.Append(0, "one", "two")
	end := p.Commit("1").Streams[0].End
	segment := s.segments(t)[0]
	data := read(t, segment)
	for i := range data {
		for _, damaged := range [][]byte{flipped(data, i), data[:i]} {
			write(t, segment, damaged)
			bt.Equal(t, "frames before the gap", p.ExpectGap(0, buffer.Cursor{}, end), i/(len(data)/2))
		}
	}
}

func TestMissingSegmentIsAGap(t *testing.T) {
	s := newSite(t)
	p := bt.Start(t, s)
	frame := bt.Random(8 << 20)
	p.Append(0, frame, frame, frame, frame, frame)
	end := p.Commit("1").Streams[0].End
	bt.Must(t, os.Remove(s.segments(t)[1]))
	bt.Equal(t, "frames before the gap", p.ExpectGap(0, buffer.Cursor{}, end), 2)
}

func TestBeginFreesAbandonedFrames(t *testing.T) {
	s := newSite(t)
	p := bt.Start(t, s)
	p.Append(0, "a")
	p.Commit("1")
	marked := s.Stored(t)
	p.Append(0, bt.Random(20<<20))
	p.Append(1, "x")
	p.Restart()
	bt.Equal(t, "stored", s.Stored(t), marked)
}

func TestJournalStaysSmall(t *testing.T) {
	s := newSite(t)
	p := bt.Start(t, s)
	for range 100 {
		p.Commit(strings.Repeat("p", 10<<10))
	}
	bt.Equal(t, "the journal is bounded", len(read(t, s.marks())) < 300<<10, true)
}

func TestFilesArePrivate(t *testing.T) {
	s := newSite(t)
	p := bt.Start(t, s)
	p.Append(0, "a")
	p.Commit("1")
	bt.Must(t, filepath.Walk(filepath.Dir(string(s)), func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}
