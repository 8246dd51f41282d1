package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berglift/berglift/buffer"
)

const (
	maxValue     = 2 << 20
	segmentBytes = 16 << 20
	// retireBytes is how much released data a growing segment may keep.
	retireBytes  = 128 << 10
	maxOpenFiles = 128
	// Copying a value up to copyBytes is cheaper than a second write.
	copyBytes = 32 << 10
	// Concurrent fsyncs share the file system's journal commits.
	syncers = 16
)

// session writes straight to the page cache, which is all the buffering and
// back-pressure that it needs.
type session struct {
	store     *Store
	id, token string

	mu    sync.Mutex
	epoch uint64
	// ends is the offset of each stream's next record.
	ends    map[buffer.StreamID]int64
	growing map[buffer.StreamID]*growing
	files   map[buffer.StreamID]*os.File
	// dirty is the files and directories that the next Sync has to cover.
	dirty   map[string]struct{}
	scratch []byte
	closed  bool
}

// growing is the segment that a stream's next record goes to.
type growing struct {
	path  string
	start int64
}

func newSession(store *Store, id, token string) *session {
	return &session{
		store: store, id: id, token: token,
		growing: map[buffer.StreamID]*growing{},
		files:   map[buffer.StreamID]*os.File{},
		dirty:   map[string]struct{}{},
	}
}

func (s *session) Resume(ctx context.Context, epoch uint64, ends map[buffer.StreamID]int64) error {
	s.mu.Lock()
	s.epoch, s.ends = epoch, ends
	s.mu.Unlock()
	return s.unlessFenced(ctx, func() error { return s.discardUnmarked(ctx, ends) })
}

func (s *session) discardUnmarked(ctx context.Context, ends map[buffer.StreamID]int64) error {
	dirs, err := os.ReadDir(s.store.path("frames"))
	if err != nil {
		return err
	}
	for _, dir := range dirs {
		n, err := strconv.ParseInt(dir.Name(), 10, 32)
		if err != nil {
			continue
		}
		stream := buffer.StreamID(n)
		if err := errors.Join(ctx.Err(), s.store.discard(stream, ends[stream])); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) MaxValue() int { return maxValue }

func (s *session) BaseLife() time.Duration { return 0 }

func (s *session) Refuses(buffer.StreamID) string { return "" }

func (s *session) Append(_ context.Context, stream buffer.StreamID, key, value []byte, stored func(offset, next int64, err error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, err := s.file(stream)
	if err != nil {
		return err
	}
	if err := s.write(f, key, value); err != nil {
		return err
	}
	s.dirty[f.Name()] = struct{}{}
	offset := s.ends[stream]
	s.ends[stream] += int64(prefixSize + len(key) + len(value))
	stored(offset, s.ends[stream], nil)
	return nil
}

func (s *session) write(f *os.File, key, value []byte) error {
	s.scratch = appendHead(s.scratch[:0], key, value)
	if len(value) <= copyBytes {
		s.scratch, value = append(s.scratch, value...), nil
	}
	_, err := f.Write(s.scratch)
	if err == nil && len(value) > 0 {
		_, err = f.Write(value)
	}
	return err
}

// file opens the segment for a stream's next record.
func (s *session) file(stream buffer.StreamID) (*os.File, error) {
	if s.closed {
		return nil, fs.ErrClosed
	}
	if g := s.growing[stream]; g == nil || s.ends[stream]-g.start >= segmentBytes {
		if err := s.roll(stream); err != nil {
			return nil, err
		}
	}
	if f := s.files[stream]; f != nil {
		return f, nil
	}
	for other := range s.files {
		if len(s.files) < maxOpenFiles {
			break
		}
		if err := s.closeFile(other); err != nil {
			return nil, err
		}
	}
	f, err := os.OpenFile(s.growing[stream].path, os.O_WRONLY|os.O_APPEND, fileMode)
	if err == nil {
		s.files[stream] = f
	}
	return f, err
}

// roll starts a new segment. Its existence tells that the previous one is whole.
func (s *session) roll(stream buffer.StreamID) error {
	next := segment{dir: s.store.streamDir(stream), epoch: s.epoch, start: s.ends[stream]}
	if s.growing[stream] == nil {
		if err := os.Mkdir(next.dir, dirMode); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		s.dirty[s.store.path("frames")] = struct{}{}
	}
	f, err := os.OpenFile(next.path(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	s.growing[stream] = &growing{path: f.Name(), start: next.start}
	s.dirty[next.dir] = struct{}{}
	return errors.Join(f.Close(), s.closeFile(stream))
}

// retire ends a growing segment that holds much released data, so that it can
// be removed without waiting for it to fill.
func (s *session) retire(stream buffer.StreamID, released int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.growing[stream]
	if s.closed || g == nil || min(released, s.ends[stream])-g.start < retireBytes {
		return nil
	}
	return s.roll(stream)
}

func (s *session) closeFile(stream buffer.StreamID) error {
	f := s.files[stream]
	if f == nil {
		return nil
	}
	delete(s.files, stream)
	return f.Close()
}

// Sync opens each file anew, so that appends go on meanwhile. A missing file
// has been trimmed, or is a gap that its reader will find.
func (s *session) Sync(ctx context.Context) error {
	s.mu.Lock()
	dirty := s.dirty
	s.dirty = map[string]struct{}{}
	s.mu.Unlock()

	var group errgroup.Group
	group.SetLimit(syncers)
	for path := range dirty {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return unlessMissing(syncPath(path))
		})
	}
	return group.Wait()
}

func (s *session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for stream := range s.files {
		// All that a mark covers has been synced.
		_ = s.closeFile(stream)
	}
}
