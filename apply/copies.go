package apply

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/berglift/berglift/change"
)

// mostLacking bounds the rows that one round reads again. Past it, a new load
// is the cheaper way.
const mostLacking = 1 << 20

// copies tracks the rows that were read from the source later than the point
// that the replay has reached.
//
// An update may still take unchanged values from such a row: if the copy is
// newer, the changes that made it so follow. But when the row moves to another
// key, its copy may be gone, or be the row that took its old key. It is then
// left out, and read again.
type copies struct {
	all  bool
	keys map[string]bool

	lacking      map[string]bool
	lackingCells []change.Keys
}

func (c *copies) include(key []byte) bool { return c.all || c.keys[string(key)] }

// lack notes the changes of a fold that cannot be completed.
func (c *copies) lack(schema change.Schema, f *fold, ordinals []uint32) error {
	if len(ordinals) == 0 {
		return nil
	}
	if !c.all && len(c.keys) == 0 || len(c.lacking)+len(ordinals) > mostLacking {
		return ErrDiverged
	}
	var cells []cell
	for _, ordinal := range ordinals {
		if key := string(f.keys.at(int(f.keyIndex[ordinal]))); !c.lacking[key] {
			c.lacking[key] = true
			cells = append(cells, f.cells[ordinal])
		}
	}
	stored := make([]arrow.Array, schema.UnrepresentableIndex()+1)
	for _, column := range append([]int{schema.UnrepresentableIndex()}, schema.Key...) {
		stored[column] = gather(f.column(column), cells)
	}
	c.lackingCells = append(c.lackingCells, schema.KeysOf(stored))
	return nil
}

// BeginCatchUp tells the merger that the branch's rows were copied at unknown
// moments after the changes begin.
func (m *Merger) BeginCatchUp() { m.copies = copies{all: true, lacking: map[string]bool{}} }

// CaughtUp tells the merger that the changes so far reach past every read of
// the source. If it returns no keys, the branch equals the source at that
// point. Otherwise read those rows again, Merge them, and catch up once more.
func (m *Merger) CaughtUp() []change.Keys {
	lacking := m.copies.lackingCells
	m.copies = copies{keys: m.copies.lacking, lacking: map[string]bool{}}
	return lacking
}
