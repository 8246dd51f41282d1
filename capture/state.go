package capture

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/berglift/berglift/buffer"
	"github.com/berglift/berglift/change"
)

// Phase says what capture does with a table. The values are stored in marks.
type Phase string

const (
	// Joining tables are followed from the next probe on.
	Joining Phase = "joining"
	// Following tables have all their changes since Began in their stream.
	Following Phase = "following"
	// Unfit tables join by themselves once the cause is gone.
	Unfit Phase = "unfit"
	// Broken tables changed in a way that the log does not show, and wait for
	// a reload.
	Broken Phase = "broken"
	// Overflowed tables lost their stream to the buffer's size limit.
	Overflowed Phase = "overflowed"
	// Retired tables are gone from the source or the selection. Their stream
	// is whole, and is kept until they are forgotten.
	Retired Phase = "retired"
)

// Entry is capture's record of one table.
type Entry struct {
	change.Table
	Phase  Phase           `json:"phase"`
	Stream buffer.StreamID `json:"stream"`
	// Generation names one unbroken run of the table's changes. Each needs a
	// load of its own.
	Generation string        `json:"generation,omitempty"`
	Began      change.Commit `json:"began"`
	// Published says that the generation has reached the lake, so that a table
	// which is missing there was dropped.
	Published bool `json:"published,omitempty"`
	// Cause says why a table is Unfit or Broken.
	Cause string `json:"cause,omitempty"`
	// Limit is the size limit that an Overflowed table ran into, or 0 if that was
	// the end of the disk.
	Limit int64 `json:"limit,omitempty"`
}

// State is what capture keeps in the buffer's marks. It is never modified.
type State struct {
	// Source is the database's identity, and Address where it was last found.
	Source, Address string
	Entries         map[change.Name]Entry
	// Bonds outlasts the entries, since a table can leave and come back.
	Bonds string
}

const stateFormat = 1

type storedState struct {
	Format  int     `json:"format"`
	Source  string  `json:"source"`
	Address string  `json:"address"`
	Tables  []Entry `json:"tables"`
	Bonds   string  `json:"bonds,omitempty"`
}

func (s *State) encode() ([]byte, error) {
	tables := slices.SortedFunc(maps.Values(s.Entries), func(a, b Entry) int { return int(a.Stream - b.Stream) })
	return json.Marshal(storedState{Format: stateFormat, Source: s.Source, Address: s.Address, Tables: tables, Bonds: s.Bonds})
}

// StateOf reads the state in a mark.
func StateOf(mark buffer.Mark) (*State, error) {
	stored := storedState{Format: stateFormat}
	if len(mark.State) > 0 {
		if err := json.Unmarshal(mark.State, &stored); err != nil {
			return nil, fmt.Errorf("read the buffer's list of tables: %w", err)
		}
	}
	if stored.Format != stateFormat {
		return nil, fmt.Errorf("the buffer's list of tables has format %d; use the newer berglift that wrote it", stored.Format)
	}
	state := &State{Source: stored.Source, Address: stored.Address, Bonds: stored.Bonds, Entries: map[change.Name]Entry{}}
	for _, entry := range stored.Tables {
		state.Entries[entry.Name] = entry
	}
	return state, nil
}

// View is the pipeline as of one durable mark. It is never modified.
type View struct {
	// State is the same pointer for as long as nothing in it changes.
	*State
	Mark buffer.Mark
	// Probe is the last one that the mark covers.
	Probe change.Probe
	// Urgent is the Seq of the last covered probe that someone waits for.
	Urgent uint64
	// Ours says that the buffer is known to belong to this daemon's source.
	// Until then nothing may be applied or released.
	Ours bool
	// Superseded is closed when there is a newer view.
	Superseded chan struct{}
}
