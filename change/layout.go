package change

import "strings"

// Layout says how a table's rows are kept in the lake. It can change without a
// new copy.
type Layout struct {
	// FormatVersion is Iceberg's: 2 or 3.
	FormatVersion int
	Partition     []PartitionField
	Sort          []SortField
}

// PartitionField is one level of hidden partitioning.
type PartitionField struct {
	Column string
	// Transform is as Iceberg's metadata spells it: identity, day, bucket[16].
	Transform string
}

// String spells the field as a setting does.
func (f PartitionField) String() string {
	if f.Transform == "identity" {
		return f.Column
	}
	if name, size, sized := strings.Cut(strings.TrimSuffix(f.Transform, "]"), "["); sized {
		return name + "(" + size + ", " + f.Column + ")"
	}
	return f.Transform + "(" + f.Column + ")"
}

// SortField is one column of a sort order.
type SortField struct {
	Column                string
	Descending, NullsLast bool
}

// String spells the field as a setting does.
func (f SortField) String() string {
	direction, nulls := " asc", " nulls first"
	if f.Descending {
		direction = " desc"
	}
	if f.NullsLast {
		nulls = " nulls last"
	}
	return f.Column + direction + nulls
}

// Find gives the place in Stored of the column that a setting names, by its
// name in the source or else in the lake. It is -1 if there is none.
func (s Schema) Find(name string) int {
	found := -1
	for i, column := range s.Stored() {
		if column.SourceName() == name {
			return i
		}
		if column.Name == name {
			found = i
		}
	}
	return found
}
