package postgres

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/berglift/berglift/capture"
	"github.com/berglift/berglift/change"
)

// routes leads from the relations that the log names to the followed tables.
type routes struct {
	announced map[uint32]*pglogrepl.RelationMessage
	followed  map[change.Name]*target
	// owners names the followed tables that a relation's rows belong to. One that
	// has become a partition has two, until it is retired under its own name.
	owners map[uint32][]change.Name
}

// target is a followed table.
type target struct {
	feed       *capture.Feed
	definition definition
	rows       *rowDecoder
	labels     labelGuards
	leaves     int
	// layouts says, by leaf, where each column is in its tuples.
	layouts map[uint32][]int
}

func newRoutes() routes {
	return routes{announced: map[uint32]*pglogrepl.RelationMessage{}, followed: map[change.Name]*target{}, owners: map[uint32][]change.Name{}}
}

// Follow implements capture.Log.
func (r routes) Follow(feed *capture.Feed) {
	r.Unfollow(feed.Table.Name)
	t := &target{feed: feed, definition: definitionOf(feed.Table), layouts: map[uint32][]int{}}
	t.rows = newRowDecoder(feed.Table.Schema, t.definition, feed.Rows)
	t.labels = newLabelGuards(t.definition, feed.Rows)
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
func (r routes) layout(t *target, leaf uint32) ([]int, error) {
	if layout := t.layouts[leaf]; layout != nil {
		return layout, nil
	}
	relation, schema := r.announced[leaf], t.feed.Table.Schema
	if relation == nil || len(relation.Columns) != len(schema.Columns) {
		return nil, errors.New("its schema changed: the log has rows with other columns")
	}
	layout := make([]int, len(schema.Columns))
	for place, logged := range relation.Columns {
		column := columnIndex(schema, logged.Name)
		if column < 0 || t.definition.Columns[column].Type != logged.DataType || t.definition.Columns[column].Modifier != logged.TypeModifier {
			return nil, fmt.Errorf("its schema changed: the log has rows with another column %q", logged.Name)
		}
		layout[column] = place
	}
	if !t.identifiedByKey(relation, layout) {
		return nil, errors.New("its schema changed: the log has rows from a time when its replica identity was not its key")
	}
	t.layouts[leaf] = layout
	return layout, nil
}

// identifiedByKey also refuses an identity that is wider than the key, under
// which two rows may have shared a key. Where it may be wider, the definition's
// Uniqueness covers that.
func (t *target) identifiedByKey(relation *pglogrepl.RelationMessage, layout []int) bool {
	const partOfIdentity = 1
	mayBeWider := string(relation.ReplicaIdentity) == identityFull || t.definition.partitioned()
	for column, place := range layout {
		identifies, isKey := relation.Columns[place].Flags&partOfIdentity != 0, t.rows.isKey[column]
		if isKey && !identifies || identifies && !isKey && !mayBeWider {
			return false
		}
	}
	return true
}
