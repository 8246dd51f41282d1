package postgres

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/source/postgres/codec"
)

// definition is the content of change.Table.Definition: how to read a table,
// and the traces that statements leave when they change rows without logging
// them. It is stored under the format of capture's state.
type definition struct {
	Columns []column `json:"columns"`
	// Key repeats the schema's, since a new key may leave no other trace.
	Key []int `json:"key"`
	// Uniqueness is the key's constraint, where the log would not show that it
	// was gone for a while. Otherwise it is 0.
	Uniqueness uint32 `json:"uniqueness,omitempty"`
	// Parts are the table itself, then its partitions at every level.
	Parts []part `json:"parts"`
	// Membership says through what the table is in the publication.
	Membership      string   `json:"membership"`
	Shapes          []string `json:"shapes,omitempty"`
	OperatorSchemas []string `json:"operator_schemas,omitempty"`
	Guards          []guard  `json:"guards,omitempty"`
	// MaskKey is the fingerprint of the key, if a column is hashed.
	MaskKey string `json:"mask_key,omitempty"`
}

type column struct {
	Number int16 `json:"number"`
	// Type and Modifier are as declared, and as the log announces them.
	Type     uint32     `json:"type"`
	Modifier int32      `json:"modifier"`
	Codec    codec.Type `json:"codec"`
	// Cast is the type to compare it as, where the declared one will not do.
	Cast string `json:"cast,omitempty"`
	// Mapped repeats the schema's column, since a changed setting leaves no other trace.
	Mapped string `json:"mapped,omitempty"`
	// Unread says that it is masked to NULL.
	Unread bool `json:"unread,omitempty"`

	Version string `json:"version"`
	Missing bool   `json:"missing,omitempty"`
	Default uint32 `json:"default,omitempty"`
}

// attachment is one stay of a partition in its parent.
type attachment struct {
	OID  uint32 `json:"oid"`
	Link string `json:"link,omitempty"`
}

type part struct {
	attachment
	// Filenode is 0 for a partitioned table, which holds no rows itself.
	Filenode uint32 `json:"filenode,omitempty"`
	// Fresh says that it brought no rows along when it became a partition.
	Fresh bool `json:"fresh,omitempty"`
}

func (d definition) encode() string {
	encoded, _ := json.Marshal(d) // numbers and strings always encode
	return string(encoded)
}

func definitionOf(table change.Table) (d definition) {
	_ = json.Unmarshal([]byte(table.Definition), &d) // written by encode, and checksummed since
	return d
}

func (d definition) partitioned() bool { return d.Parts[0].Filenode == 0 }

func (d definition) family() (oids []uint32) {
	for _, part := range d.Parts {
		oids = append(oids, part.OID)
	}
	return oids
}

func (d definition) binary() bool {
	return !slices.ContainsFunc(d.Columns, func(c column) bool { return !c.Codec.Binary() && !c.Unread })
}

// Compare implements capture.Source.
func (s *Source) Compare(before, after change.Table) string {
	was, is := definitionOf(before), definitionOf(after)
	if cause := s.Outdated(before); cause != "" {
		return cause
	}
	if cause := compareMappings(before.Schema, after.Schema, was, is); cause != "" {
		return "its mapping changed: " + cause
	}
	if cause := compareColumns(before.Schema, after.Schema, was, is); cause != "" {
		return "its schema changed: " + cause
	}
	if name := borrowedName(before.Schema, was, is); name != "" {
		return fmt.Sprintf("its schema changed: column %q was altered along with an excluded or masked one, so they may have traded names", name)
	}
	if was.Uniqueness != 0 && is.Uniqueness != 0 && was.Uniqueness != is.Uniqueness {
		return "its schema changed: its key was made anew, and may not have been unique meanwhile"
	}
	if was.Membership != is.Membership {
		return "it left publication " + s.publication + ", or the publication was altered, so changes may be missing"
	}
	for _, shape := range was.Shapes {
		if _, kept := slices.BinarySearch(is.Shapes, shape); !kept {
			return "its schema changed: an enum label was renamed or a composite type altered"
		}
	}
	rewritten, cause := compareParts(was.Parts, is.Parts)
	for i, old := range was.Columns {
		if rewritten && old.altered(is.Columns[i]) {
			return fmt.Sprintf("its schema changed: column %q was altered and the table rewritten", before.Schema.Columns[i].SourceName())
		}
	}
	return cause
}

func compareColumns(before, after change.Schema, was, is definition) string {
	for i, old := range before.Columns {
		if i >= len(is.Columns) || is.Columns[i].Number != was.Columns[i].Number {
			return fmt.Sprintf("column %q was dropped", old.SourceName())
		}
		switch now := after.Columns[i]; {
		case now.SourceName() != old.SourceName():
			return fmt.Sprintf("column %q was renamed to %q", old.SourceName(), now.SourceName())
		case is.Columns[i].Type != was.Columns[i].Type || is.Columns[i].Modifier != was.Columns[i].Modifier:
			return fmt.Sprintf("column %q went from %s to %s", old.SourceName(), old.SourceType, now.SourceType)
		case old.Required && !now.Required:
			return fmt.Sprintf("column %q may now be NULL", old.SourceName())
		}
	}
	if len(after.Columns) > len(before.Columns) {
		return fmt.Sprintf("column %q was added", after.Columns[len(before.Columns)].SourceName())
	}
	if !slices.Equal(slices.Sorted(slices.Values(before.Key)), slices.Sorted(slices.Values(after.Key))) {
		return "it has another key"
	}
	return ""
}

// altered tells ALTER COLUMN … TYPE from VACUUM FULL, in a table that has been
// rewritten. Both clear a missing value, but only the first makes the column's
// default anew.
func (c column) altered(now column) bool {
	onlyCleared := c.Missing && !now.Missing && c.Default != 0 && c.Default == now.Default
	return c.Version != now.Version && !onlyCleared
}

func compareParts(was, is []part) (rewritten bool, cause string) {
	filenodes := map[attachment]uint32{}
	for _, old := range was {
		filenodes[old.attachment] = old.Filenode
	}
	for _, now := range is {
		filenode, known := filenodes[now.attachment]
		if !known && !now.Fresh {
			cause = "a table with rows was attached as a partition"
		}
		rewritten = rewritten || known && filenode != now.Filenode
		delete(filenodes, now.attachment)
	}
	if len(filenodes) > 0 {
		cause = "a partition was detached or dropped"
	}
	return rewritten, cause
}
