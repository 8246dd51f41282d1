package lake

import (
	"context"
	"io"
	"io/fs"
	"path"
	"sync"
	"time"

	iceio "github.com/apache/iceberg-go/io"
)

// fetchBytes is the least that a request fetches. A small file thus takes one
// request, and a Parquet footer or a run of small column chunks one more.
const fetchBytes = 1 << 20

// object is a file in a bucket. No connection stays open between reads.
type object struct {
	store    *store
	location string
	size     int64

	mu     sync.Mutex
	start  int64
	window []byte
}

type objectFile struct {
	*io.SectionReader
	info objectInfo
}

func (f objectFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (objectFile) Close() error                 { return nil }

func openObject(s *store, location string) (iceio.File, error) {
	o := &object{store: s, location: location}
	if err := o.slide(0); err != nil {
		return nil, err
	}
	return objectFile{io.NewSectionReader(o, 0, o.size), objectInfo{path.Base(location), o.size}}, nil
}

// ReadAt relies on its section reader to keep p within the object.
func (o *object) ReadAt(p []byte, offset int64) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	done := 0
	if offset >= o.start && offset < o.start+int64(len(o.window)) {
		done = copy(p, o.window[offset-o.start:])
	}
	rest, offset := p[done:], offset+int64(done)
	if len(rest) == 0 {
		return done, nil
	}
	if len(rest) >= fetchBytes {
		if err := o.fetch(offset, int64(len(rest)), func() []byte { return rest }); err != nil {
			return done, err
		}
		return len(p), nil
	}
	// Near the end the window reaches back, as a footer is read backwards.
	if err := o.slide(min(offset, o.size-fetchBytes)); err != nil {
		return done, err
	}
	return done + copy(rest, o.window[offset-o.start:]), nil
}

func (o *object) slide(start int64) error {
	window := o.window
	o.window = nil
	err := o.fetch(start, fetchBytes, func() []byte {
		if window == nil {
			window = make([]byte, min(o.size, fetchBytes))
		}
		return window
	})
	if err == nil {
		o.start, o.window = start, window
	}
	return err
}

// fetch fills the buffer that into returns once the object's size is known.
func (o *object) fetch(offset, length int64, into func() []byte) error {
	return o.store.do("read", o.location, func(ctx context.Context, b *bucket, key string, progress func()) error {
		body, err := b.NewRangeReader(ctx, key, offset, length, nil)
		if err != nil {
			return err
		}
		defer body.Close()
		o.size = body.Size()
		_, err = io.ReadFull(watched{body, progress}, into())
		return err
	})
}

type objectInfo struct {
	name string
	size int64
}

func (i objectInfo) Name() string     { return i.name }
func (i objectInfo) Size() int64      { return i.size }
func (objectInfo) Mode() fs.FileMode  { return 0 }
func (objectInfo) ModTime() time.Time { return time.Time{} }
func (objectInfo) IsDir() bool        { return false }
func (objectInfo) Sys() any           { return nil }
