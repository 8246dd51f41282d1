package apply

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/lake"
)

// mappedBytes is the size from which a sidecar is kept in a cache file rather
// than on the heap.
const mappedBytes = 16 << 10

// place is where a key's live row is. Its file is nil if there is none.
type place struct {
	file     *lake.File
	position uint32
}

// index finds rows by key. It is only a cache of the data files' key columns:
// files never change, and their vectors say which rows are live.
type index struct {
	branch   *lake.Branch
	schema   change.Schema
	dir      string
	sidecars map[string]*indexed
}

// indexed keeps a sidecar's bounds on the heap, so that passing it by touches
// no mapped page.
type indexed struct {
	*sidecar
	lowest, highest []byte
}

// openIndex clears dir of all that belongs to no live file.
func openIndex(branch *lake.Branch, schema change.Schema, dir string) (*index, error) {
	x := &index{branch: branch, schema: schema, dir: dir, sidecars: map[string]*indexed{}}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	cached, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	live := map[string]bool{}
	for _, file := range branch.Files() {
		live[x.cachePath(file.Path)] = true
	}
	for _, entry := range cached {
		if path := filepath.Join(dir, entry.Name()); !live[path] {
			_ = os.Remove(path)
		}
	}
	return x, nil
}

func (x *index) cachePath(dataFile string) string {
	hash := sha256.Sum256([]byte(dataFile))
	return filepath.Join(x.dir, fmt.Sprintf("%x.keys", hash[:16]))
}

// locate gives the place of each of the sorted, distinct keys.
func (x *index) locate(ctx context.Context, keys *keyList) ([]place, error) {
	x.forgetDead()
	places := make([]place, keys.count)
	for _, file := range x.branch.Files() {
		s, err := x.sidecarOf(ctx, file)
		if err != nil {
			return nil, err
		}
		if compareKeys(keys.at(0), s.highest) > 0 || compareKeys(keys.at(keys.count-1), s.lowest) < 0 {
			continue
		}
		intersect(keys, s.keys, func(key, entry int) {
			if position := s.position(entry); file.Live(position) {
				places[key] = place{file, position}
			}
		})
		s.rest()
	}
	return places, nil
}

func (x *index) sidecarOf(ctx context.Context, file *lake.File) (*indexed, error) {
	if s := x.sidecars[file.Path]; s != nil {
		return s, nil
	}
	if s, err := mapSidecar(x.cachePath(file.Path)); err == nil {
		return x.keep(file, s), nil
	}
	keys, err := x.readKeys(ctx, file)
	if err != nil {
		return nil, err
	}
	return x.add(file, keys)
}

func (x *index) readKeys(ctx context.Context, file *lake.File) (*keyList, error) {
	keys, width := &keyList{data: make([]byte, 0, 8*file.Rows)}, len(x.schema.Key)
	return keys, x.branch.Read(ctx, file, lake.Scan{
		Columns: append(x.schema.Key[:width:width], x.schema.UnrepresentableIndex()),
		Visit: func(rows lake.Rows) error {
			return appendKeys(keys, x.schema, change.Keys{Columns: rows.Columns[:width], Originals: rows.Columns[width]}, 0)
		},
	})
}

// add indexes a file whose rows have the given keys.
func (x *index) add(file *lake.File, keys *keyList) (*indexed, error) {
	s := newSidecar(keys)
	if len(keys.data) >= mappedBytes {
		path := x.cachePath(file.Path)
		err := s.save(path)
		if err == nil {
			s, err = mapSidecar(path)
		}
		if err != nil {
			return nil, fmt.Errorf("cache the keys of %s: %w", file.Path, err)
		}
	}
	return x.keep(file, s), nil
}

func (x *index) keep(file *lake.File, s *sidecar) *indexed {
	bounds := s.keys.pick([]uint32{0, uint32(s.keys.count - 1)})
	x.sidecars[file.Path] = &indexed{s, bounds.at(0), bounds.at(1)}
	return x.sidecars[file.Path]
}

// forgetDead drops the sidecars of files that have left the branch.
func (x *index) forgetDead() {
	live := make(map[string]bool, len(x.sidecars))
	for _, file := range x.branch.Files() {
		live[file.Path] = true
	}
	for path, s := range x.sidecars {
		if !live[path] {
			s.close()
			_ = os.Remove(x.cachePath(path))
			delete(x.sidecars, path)
		}
	}
}

func (x *index) close() {
	for _, s := range x.sidecars {
		s.close()
	}
	clear(x.sidecars)
}
