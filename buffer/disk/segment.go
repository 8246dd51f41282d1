package disk

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/berglift/berglift/buffer"
)

// segment is one file of a stream: whole records, from offset start on.
type segment struct {
	dir   string
	epoch uint64
	start int64
}

func (g segment) path() string {
	return filepath.Join(g.dir, fmt.Sprintf("%016x-%016x", g.epoch, g.start))
}

func (g segment) end() (int64, error) {
	info, err := os.Stat(g.path())
	if err != nil {
		return 0, err
	}
	return g.start + info.Size(), nil
}

func (s *Store) streamDir(stream buffer.StreamID) string {
	return filepath.Join(s.dir, "frames", strconv.Itoa(int(stream)))
}

// segments lists a stream's files, by epoch and then by offset.
func (s *Store) segments(stream buffer.StreamID) ([]segment, error) {
	dir := s.streamDir(stream)
	files, err := os.ReadDir(dir)
	segments := make([]segment, 0, len(files))
	for _, file := range files {
		left, right, _ := strings.Cut(file.Name(), "-")
		epoch, epochErr := strconv.ParseUint(left, 16, 64)
		start, startErr := strconv.ParseInt(right, 16, 64)
		if epochErr == nil && startErr == nil {
			segments = append(segments, segment{dir: dir, epoch: epoch, start: start})
		}
	}
	return segments, unlessMissing(err)
}

// Starts implements buffer.Store.
func (s *Store) Starts(ctx context.Context, streams []buffer.StreamID) (map[buffer.StreamID]int64, error) {
	starts := make(map[buffer.StreamID]int64, len(streams))
	for _, stream := range streams {
		segments, err := s.segments(stream)
		if err != nil {
			return nil, err
		}
		starts[stream] = math.MaxInt64
		for _, g := range segments {
			starts[stream] = min(starts[stream], g.start)
		}
	}
	return starts, ctx.Err()
}

// Trim implements buffer.Store.
func (s *Store) Trim(ctx context.Context, t buffer.Trim) error {
	var failure error
	for stream, before := range t.Before {
		if err := ctx.Err(); err != nil {
			return err
		}
		// One stream's trouble must not keep the others from freeing space.
		if err := s.trim(stream, t.Epoch, before); err != nil {
			failure = err
		}
	}
	return failure
}

func (s *Store) trim(stream buffer.StreamID, epoch uint64, before int64) error {
	var rollErr error
	if session := s.session.Load(); session != nil {
		rollErr = session.retire(stream, before)
	}
	segments, err := s.segments(stream)
	if err != nil {
		return err
	}
	for i, g := range segments {
		// An epoch's last segment may still be growing, in any process.
		closed := g.epoch < epoch || g.epoch == epoch && i+1 < len(segments) && segments[i+1].epoch == epoch
		if !closed || g.start > before {
			continue
		}
		end, err := g.end()
		if err == nil && end <= before {
			err = os.Remove(g.path())
		}
		if unlessMissing(err) != nil {
			return err
		}
	}
	return rollErr
}

// discard removes what earlier epochs wrote to a stream past its marked end.
func (s *Store) discard(stream buffer.StreamID, marked int64) error {
	segments, err := s.segments(stream)
	if err != nil {
		return err
	}
	for i, g := range segments {
		whole := i+1 < len(segments) && segments[i+1].epoch == g.epoch && segments[i+1].start <= marked
		if whole {
			continue
		}
		if err := unlessMissing(g.cut(marked)); err != nil {
			return err
		}
	}
	return nil
}

func (g segment) cut(offset int64) error {
	if g.start >= offset {
		return os.Remove(g.path())
	}
	end, err := g.end()
	if err != nil || end <= offset {
		return err
	}
	return os.Truncate(g.path(), offset-g.start)
}
