package apply

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sys/unix"
)

// sidecar holds the keys of one data file, sorted, deleted rows included.
type sidecar struct {
	keys *keyList
	// positions gives each key's row. It is nil if the file is in key order.
	positions []uint32
	// mapping is the cache file that the slices point into, if any.
	mapping []byte
}

// newSidecar takes keys in the order of the file's rows.
func newSidecar(keys *keyList) *sidecar {
	if keys.isSorted() {
		return &sidecar{keys: keys}
	}
	order := keys.order()
	return &sidecar{keys: keys.pick(order), positions: order}
}

func (s *sidecar) position(index int) uint32 {
	if s.positions == nil {
		return uint32(index)
	}
	return s.positions[index]
}

// sidecarHeader is followed by the offsets, the positions and the keys, in
// the machine's byte order.
type sidecarHeader struct {
	Format, Checksum                 uint32
	Count, Width, Offsets, Positions uint64
}

// sidecarFormat changes with the layout and with the encoding of keys.
const sidecarFormat = 1

var (
	castagnoli    = crc32.MakeTable(crc32.Castagnoli)
	errBadSidecar = errors.New("the cached keys are damaged or of another version")
)

func (s *sidecar) parts() [][]byte {
	return [][]byte{arrow.GetBytes(s.keys.offsets), arrow.GetBytes(s.positions), s.keys.data}
}

func (s *sidecar) header() sidecarHeader {
	header := sidecarHeader{
		Format: sidecarFormat, Count: uint64(s.keys.count), Width: uint64(s.keys.width),
		Offsets: uint64(len(s.keys.offsets)), Positions: uint64(len(s.positions)),
	}
	fields, _ := binary.Append(nil, binary.NativeEndian, header) // fixed-size fields always encode
	for _, part := range append(s.parts(), fields) {
		header.Checksum = crc32.Update(header.Checksum, castagnoli, part)
	}
	return header
}

// save writes a cache file. It is not synced: the checksum shows a torn one.
func (s *sidecar) save(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = binary.Write(file, binary.NativeEndian, s.header())
	for _, part := range s.parts() {
		if err == nil {
			_, err = file.Write(part)
		}
	}
	return errors.Join(err, file.Close())
}

// mapSidecar maps a cache file into memory.
func mapSidecar(path string) (*sidecar, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	mapping, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	s := &sidecar{mapping: mapping}
	if !s.parse() {
		s.close()
		return nil, errBadSidecar
	}
	s.rest()
	return s, nil
}

func (s *sidecar) parse() bool {
	var header sidecarHeader
	content := bytes.NewBuffer(s.mapping)
	if binary.Read(content, binary.NativeEndian, &header) != nil {
		return false
	}
	size := uint64(content.Len())
	if header.Offsets > size || header.Positions > size || header.Offsets*8+header.Positions*4 > size {
		return false
	}
	s.keys = &keyList{count: int(header.Count), width: int(header.Width)}
	if header.Offsets > 0 {
		s.keys.offsets = arrow.GetData[uint64](content.Next(int(header.Offsets) * 8))
	}
	if header.Positions > 0 {
		s.positions = arrow.GetData[uint32](content.Next(int(header.Positions) * 4))
	}
	s.keys.data = content.Bytes()
	return s.header() == header
}

// residentBytes is the size up to which a mapping is left in memory between uses.
const residentBytes = 1 << 20

// rest hands a large mapping's pages back to the page cache, so that the
// process does not grow with the table.
func (s *sidecar) rest() {
	if len(s.mapping) > residentBytes {
		_ = unix.Madvise(s.mapping, unix.MADV_DONTNEED)
	}
}

func (s *sidecar) close() {
	if s.mapping != nil {
		_ = unix.Munmap(s.mapping)
	}
}
