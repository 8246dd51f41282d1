package capture

import (
	"cmp"

	"github.com/berglift/berglift/buffer"
	"github.com/berglift/berglift/change"
)

// Surveyed implements Sink.
func (r *roster) Surveyed(tables []Found) {
	present := make(map[change.Name]bool, len(tables))
	streams := r.freeStreams(len(tables))
	for _, found := range tables {
		present[found.Name] = true
		m := r.members[found.Name]
		if m == nil {
			m = &member{Entry: Entry{Table: found.Table, Stream: streams[0]}}
			r.members[found.Name], streams = m, streams[1:]
		} else if m.Phase == Unfit && r.writer.Refuses(m.Stream) != "" && r.writer.Refuses(streams[0]) == "" {
			// Another table has left a place in a buffer that cannot grow.
			m.Stream, streams, r.changed = streams[0], streams[1:], true
		}
		found.Unfit = cmp.Or(found.Unfit, r.writer.Refuses(m.Stream))
		r.review(m, found)
	}
	for name, m := range r.members {
		if !present[name] {
			r.miss(m)
		}
	}
}

// Bound implements Sink.
func (r *roster) Bound(bonds string) {
	if bonds != r.bonds {
		r.bonds, r.changed = bonds, true
	}
}

// freeStreams returns the lowest count streams that no table has.
func (r *roster) freeStreams(count int) (free []buffer.StreamID) {
	taken := make(map[buffer.StreamID]bool, len(r.members))
	for _, m := range r.members {
		taken[m.Stream] = true
	}
	for stream := buffer.StreamID(0); len(free) < count; stream++ {
		if !taken[stream] {
			free = append(free, stream)
		}
	}
	return free
}

func (r *roster) review(m *member, found Found) {
	if m.ID != found.ID && m.Phase != Joining && m.Phase != Unfit {
		r.Reload(m.Name, "another table has taken its name")
	}
	switch m.Phase {
	case Following:
		r.reviewFollowed(m, found)
	case Broken, Overflowed:
	default:
		r.reviewCandidate(m, found)
	}
}

func (r *roster) reviewFollowed(m *member, found Found) {
	m.due = 0
	if cause := cmp.Or(found.Unfit, found.Suspect); cause != "" {
		r.enter(m, Unfit, cause)
		return
	}
	if found.Unreadable != "" && !m.Published {
		r.enter(m, Unfit, found.Unreadable)
		return
	}
	if found.Definition == m.Definition {
		return
	}
	if cause := r.capture.source.Compare(m.Table, found.Table); cause != "" {
		r.enter(m, Broken, cause)
		return
	}
	// The feed and the lake keep the schema that the generation began with.
	m.Definition, m.feed.Table.Definition, r.changed = found.Definition, found.Definition, true
	r.log.Follow(m.feed)
}

func (r *roster) reviewCandidate(m *member, found Found) {
	if cause := cmp.Or(found.Unfit, found.Suspect, found.Unreadable); cause != "" {
		r.enter(m, Unfit, cause)
		return
	}
	r.enter(m, Joining, "")
	if found.Definition != m.Definition {
		if m.ID != found.ID || r.capture.source.Compare(m.Table, found.Table) != "" {
			m.due = 0
		}
		m.Table, r.changed = found.Table, true
	}
	if found.Pending {
		m.due = 0
	} else if m.due == 0 {
		m.due = r.capture.probes.ask(false)
	}
}

// miss deals with a table that the catalog no longer shows. A followed one
// keeps its place until the log has brought its last rows.
func (r *roster) miss(m *member) {
	switch {
	case m.Phase == Retired:
	case m.Phase != Following:
		r.remove(m)
	case m.due == 0:
		m.due = r.capture.probes.ask(false)
	}
}
