// Package mapping decides which of a table's columns reach the lake, under what
// name and type, and which are masked. It knows no database.
package mapping

import (
	"cmp"
	"maps"
	"slices"

	"github.com/berglift/berglift/change"
)

// Rules are one table's settings. They name columns as the source does.
type Rules struct {
	// Include is nil for all columns. Exclude beats it.
	Include, Exclude []string
	Columns          map[string]Rule
}

// Rule is what is set for one column.
type Rule struct {
	Name string
	Type change.Type
	Mask change.Mask
	// Release ends a protection that followed the column from an earlier name.
	Release bool
}

// Over fills in what r leaves open from other rules. It lifts no exclusion.
func (r Rules) Over(other Rules) Rules {
	merged := Rules{Include: r.Include, Exclude: slices.Concat(r.Exclude, other.Exclude), Columns: maps.Clone(r.Columns)}
	if r.Include == nil {
		merged.Include = other.Include
	}
	if r.Columns == nil {
		merged.Columns = other.Columns
		return merged
	}
	for name, rule := range other.Columns {
		own := r.Columns[name]
		if own.Mask == "" && !own.Release {
			own.Mask, own.Release = rule.Mask, rule.Release
		}
		own.Name, own.Type = cmp.Or(own.Name, rule.Name), cmp.Or(own.Type, rule.Type)
		merged.Columns[name] = own
	}
	return merged
}

// protection is how much of a column is held back. The greater is stricter.
type protection int

const (
	unprotected protection = iota
	hashed
	nulled
	excluded
)

var maskProtections = map[change.Mask]protection{change.MaskHash: hashed, change.MaskNull: nulled}

func (r Rules) protectionOf(column string) protection {
	if slices.Contains(r.Exclude, column) || r.Include != nil && !slices.Contains(r.Include, column) {
		return excluded
	}
	return maskProtections[r.Columns[column].Mask]
}

// Protects reports whether the rules exclude or mask anything.
func (r Rules) Protects() bool { return r.Include != nil || len(r.protectedNames()) > 0 }

// Hashes reports whether the rules need a Key.
func (r Rules) Hashes() bool {
	return slices.ContainsFunc(r.protectedNames(), func(name string) bool { return r.Columns[name].Mask == change.MaskHash })
}

// protectedNames lists the columns that are excluded or masked by name.
func (r Rules) protectedNames() []string {
	names := slices.Clone(r.Exclude)
	for _, name := range slices.Sorted(maps.Keys(r.Columns)) {
		if r.Columns[name].Mask != "" {
			names = append(names, name)
		}
	}
	return names
}

// names lists every column that the rules mention.
func (r Rules) names() []string {
	return slices.Concat(r.Exclude, r.Include, slices.Sorted(maps.Keys(r.Columns)))
}

// Settings are the rules of all tables.
type Settings struct {
	// Rules gives those that apply to a table of that name.
	Rules   func(change.Name) Rules
	Entries []Entry
	Key     Key
}

// Entry is one table's settings, under the name that the user wrote.
type Entry struct {
	Name    string
	Matches func(change.Name) bool
	Rules   Rules
}

// Protects reports whether any entry excludes or masks anything.
func (s Settings) Protects() bool {
	return slices.ContainsFunc(s.Entries, func(e Entry) bool { return e.Rules.Protects() })
}

// Strays lists the entries that match none of the tables.
func (s Settings) Strays(tables []change.Name) []Entry {
	return slices.DeleteFunc(slices.Clone(s.Entries), func(e Entry) bool { return slices.ContainsFunc(tables, e.Matches) })
}
