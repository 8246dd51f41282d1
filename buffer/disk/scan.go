package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"sync"

	"github.com/berglift/berglift/buffer"
)

const (
	readAhead = 128 << 10
	maxRecord = maxValue + 1<<10
)

var windows = sync.Pool{New: func() any { return new(window) }}

// Scan implements buffer.Store.
func (s *Store) Scan(ctx context.Context, r buffer.Range) iter.Seq2[buffer.Record, error] {
	return func(yield func(buffer.Record, error) bool) {
		if r.From >= r.To {
			return
		}
		segments, err := s.segments(r.Stream)
		if err != nil {
			yield(buffer.Record{}, err)
			return
		}
		segments = slices.DeleteFunc(segments, func(g segment) bool { return g.epoch != r.Epoch })
		for i, g := range segments {
			to := r.To
			if i+1 < len(segments) {
				to = min(to, segments[i+1].start)
			}
			if from := max(r.From, g.start); from < to && !g.scan(ctx, from, to, yield) {
				return
			}
		}
	}
}

// scan reports whether to go on with the next segment.
func (g segment) scan(ctx context.Context, from, to int64, yield func(buffer.Record, error) bool) bool {
	f, err := os.Open(g.path())
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: %w", buffer.ErrGap, err)
	}
	if err != nil {
		yield(buffer.Record{}, err)
		return false
	}
	defer func() { _ = f.Close() }()
	w := windows.Get().(*window)
	defer windows.Put(w)
	w.source, w.unread = io.NewSectionReader(f, from-g.start, to-from), nil

	for from < to {
		record, err := w.next(ctx, from)
		if err != nil {
			yield(buffer.Record{}, fmt.Errorf("%s at byte %d: %w", g.path(), from-g.start, err))
			return false
		}
		if !yield(record, nil) {
			return false
		}
		from = record.Next
	}
	return true
}

// window reads records in place: a large one with no copy, small ones many to
// a system call.
type window struct {
	source io.Reader
	space  []byte
	unread []byte
}

func (w *window) next(ctx context.Context, offset int64) (buffer.Record, error) {
	if err := ctx.Err(); err != nil {
		return buffer.Record{}, err
	}
	if err := w.fill(prefixSize); err != nil {
		return buffer.Record{}, err
	}
	if p, ok := parsePrefix(w.unread); ok && p.size() <= maxRecord {
		if err := w.fill(int(p.size())); err != nil {
			return buffer.Record{}, err
		}
		if key, value, rest, ok := parseRecord(w.unread); ok {
			w.unread = rest
			return buffer.Record{Key: key, Value: value, Offset: offset, Next: offset + p.size()}, nil
		}
	}
	return buffer.Record{}, fmt.Errorf("%w: bad checksum", buffer.ErrGap)
}

// fill makes at least n bytes unread.
func (w *window) fill(n int) error {
	if len(w.unread) >= n {
		return nil
	}
	size := max(n+prefixSize, readAhead)
	if cap(w.space) < size {
		w.space = slices.Grow(w.space[:0], size)
	}
	space := w.space[:size]
	kept := copy(space, w.unread)
	read, err := io.ReadAtLeast(w.source, space[kept:], n-kept)
	w.unread = space[:kept+read]
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: the file is cut short", buffer.ErrGap)
	}
	return err
}
