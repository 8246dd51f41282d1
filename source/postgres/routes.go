package postgres

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/berglift/berglift/capture"
	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/mapping"
)

// routes leads from the relations that the log names to the followed tables.
type routes struct {
	announced map[uint32]*pglogrepl.RelationMessage
	followed  map[change.Name]*target
	// owners names the followed tables that a relation's rows belong to. One that
	// has become a partition has two, until it is retired under its own name.
	owners  map[uint32][]change.Name
	maskKey mapping.Key
}

// target is a followed table.
type target struct {
	feed       *capture.Feed
	definition definition
	rows       *rowDecoder
	labels     labelGuards
	leaves     int
	layouts    map[uint32]*layout
}

// layout says where each column is in the tuples of one leaf.
type layout struct {
	// places has unread for a column that is masked to NULL.
	places []int
	width  int
}

const unread = -1

func newRoutes(maskKey mapping.Key) routes {
	return routes{maskKey: maskKey, announced: map[uint32]*pglogrepl.RelationMessage{}, followed: map[change.Name]*target{}, owners: map[uint32][]change.Name{}}
}

// Follow implements capture.Log.
func (r routes) Follow(feed *capture.Feed) {
	r.Unfollow(feed.Table.Name)
	t := &target{feed: feed, definition: definitionOf(feed.Table), layouts: map[uint32]*layout{}}
	t.rows = newRowDecoder(feed.Table.Schema, t.definition, feed.Rows, r.maskKey)
	t.labels = newLabelGuards(feed.Table.Schema, t.definition, feed.Rows)
	r.followed[feed.Table.Name] = t
	for _, part := range t.definition.Parts {
		if part.Filenode != 0 {
			r.owners[part.OID] = append(slices.Clip(r.owners[part.OID]), feed.Table.Name)
			t.leaves++
		}
	}
}

// Unfollow implements capture.Log.
func (r routes) Unfollow(name change.Name) {
	t := r.followed[name]
	if delete(r.followed, name); t == nil {
		return
	}
	for _, oid := range t.definition.family() {
		r.owners[oid] = slices.DeleteFunc(slices.Clone(r.owners[oid]), func(owner change.Name) bool { return owner == name })
	}
}

func (r routes) announce(relation *pglogrepl.RelationMessage) {
	r.announced[relation.RelationID] = relation
	for _, name := range r.owners[relation.RelationID] {
		delete(r.followed[name].layouts, relation.RelationID)
	}
}

// layout checks the columns that the log announced for a leaf against the
// table's. A partition may have them in an order of its own.
func (r routes) layout(t *target, leaf uint32) (*layout, error) {
	if known := t.layouts[leaf]; known != nil {
		return known, nil
	}
	relation := r.announced[leaf]
	if relation == nil || len(relation.Columns) != len(t.definition.Columns) && len(t.definition.Guards) == 0 {
		return nil, errors.New("its schema changed: the log has rows with other columns")
	}
	places, err := t.placesIn(relation)
	if err != nil {
		return nil, err
	}
	if !t.identifiedByKey(relation, places) {
		return nil, errors.New("its schema changed: the log has rows from a time when its replica identity was not its key")
	}
	t.layouts[leaf] = &layout{places: places, width: len(relation.Columns)}
	return t.layouts[leaf], nil
}

func (t *target) placesIn(relation *pglogrepl.RelationMessage) ([]int, error) {
	places := slices.Repeat([]int{unread}, len(t.definition.Columns))
	for i, column := range t.definition.Columns {
		if column.Unread {
			continue
		}
		name := t.feed.Table.Schema.Columns[i].SourceName()
		places[i] = slices.IndexFunc(relation.Columns, func(logged *pglogrepl.RelationMessageColumn) bool {
			return logged.Name == name && logged.DataType == column.Type && logged.TypeModifier == column.Modifier
		})
		if places[i] < 0 {
			return nil, fmt.Errorf("its schema changed: the log has rows with another column in place of %q", name)
		}
	}
	return places, nil
}

// identifiedByKey also refuses an identity that is wider than the key, under
// which two rows may have shared a key. Where it may be wider, the definition's
// Uniqueness covers that.
func (t *target) identifiedByKey(relation *pglogrepl.RelationMessage, places []int) bool {
	const partOfIdentity = 1
	mayBeWider := string(relation.ReplicaIdentity) == identityFull || t.definition.partitioned()
	for place, logged := range relation.Columns {
		column := slices.Index(places, place)
		identifies, isKey := logged.Flags&partOfIdentity != 0, column >= 0 && t.rows.isKey[column]
		if isKey && !identifies || identifies && !isKey && !mayBeWider {
			return false
		}
	}
	return true
}
