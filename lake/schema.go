package lake

import (
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/berglift/berglift/change"
)

var primitives = map[change.Kind]iceberg.Type{
	change.Boolean:     iceberg.PrimitiveTypes.Bool,
	change.Int:         iceberg.PrimitiveTypes.Int32,
	change.Long:        iceberg.PrimitiveTypes.Int64,
	change.Float:       iceberg.PrimitiveTypes.Float32,
	change.Double:      iceberg.PrimitiveTypes.Float64,
	change.Date:        iceberg.PrimitiveTypes.Date,
	change.Timestamp:   iceberg.PrimitiveTypes.Timestamp,
	change.TimestampTZ: iceberg.PrimitiveTypes.TimestampTz,
	change.Binary:      iceberg.PrimitiveTypes.Binary,
	change.String:      iceberg.PrimitiveTypes.String,
	change.Time:        iceberg.PrimitiveTypes.Time,
	change.UUID:        iceberg.PrimitiveTypes.UUID,
}

func primitive(t change.Type) iceberg.Type {
	if t.Kind == change.Decimal {
		return iceberg.DecimalTypeOf(t.Precision, t.Scale)
	}
	return primitives[t.Kind]
}

// holds reports whether a field of the given type stores exactly t.
func holds(field iceberg.Type, t change.Type) bool {
	if list, ok := field.(*iceberg.ListType); ok {
		return t.List && list.Element.Equals(primitive(t))
	}
	return !t.List && field.Equals(primitive(t))
}

// deriveSchema gives the Iceberg schema for wanted. A column keeps its field
// id from previous if its name and type are the same; other ids come after
// lastID.
func deriveSchema(id int, wanted change.Schema, previous *iceberg.Schema, lastID int) *iceberg.Schema {
	known := map[string]iceberg.NestedField{}
	for _, field := range previous.Fields() {
		known[field.Name] = field
	}
	var fields []iceberg.NestedField
	for _, column := range wanted.Stored() {
		field, ok := known[column.Name]
		if !ok || !holds(field.Type, column.Type) {
			lastID++
			field = iceberg.NestedField{ID: lastID, Name: column.Name, Type: primitive(column.Type)}
			if column.Type.List {
				lastID++
				field.Type = &iceberg.ListType{ElementID: lastID, Element: field.Type}
			}
		}
		field.Required = column.Required
		fields = append(fields, field)
	}
	return iceberg.NewSchemaWithIdentifiers(id, identifierIDs(wanted, fields), fields...)
}

// identifierIDs gives the key's field ids, or none if Iceberg rules one of its
// columns out.
func identifierIDs(schema change.Schema, fields []iceberg.NestedField) []int {
	ids := []int{}
	for _, index := range schema.Key {
		column := schema.Columns[index]
		if !column.Required || column.Type.List || column.Type.Kind == change.Float || column.Type.Kind == change.Double {
			return []int{}
		}
		ids = append(ids, fields[index].ID)
	}
	return ids
}

// schemaFor gives the schema under which a load stores wanted, and whether
// the table has yet to add it.
func schemaFor(wanted change.Schema, metadata table.Metadata) (schema *iceberg.Schema, isNew bool) {
	id := 0
	for _, existing := range metadata.Schemas() {
		id = max(id, existing.ID+1)
	}
	schema = deriveSchema(id, wanted, metadata.CurrentSchema(), metadata.LastColumnID())
	for _, existing := range metadata.Schemas() {
		if existing.Equals(schema) {
			return existing, false
		}
	}
	return schema, true
}

// fits reports whether schema still has exactly the columns of wanted.
func fits(schema *iceberg.Schema, wanted change.Schema) bool {
	columns := wanted.Stored()
	if schema == nil || schema.NumFields() != len(columns) {
		return false
	}
	for i, column := range columns {
		if field := schema.Field(i); field.Name != column.Name || !holds(field.Type, column.Type) {
			return false
		}
	}
	return true
}
