package integration

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/berglift/berglift/internal/testbed"
)

// printing makes the server print values as the documentation promises them.
// It lasts for one query.
const printing = `
	SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL TimeZone = UTC;
	SET LOCAL bytea_output = hex; SET LOCAL extra_float_digits = 1; SET LOCAL search_path = pg_catalog;
	SET LOCAL jit = off;`

// columnsQuery lists a table's columns with their base types, through any
// nesting of domains and one array.
const columnsQuery = `
	WITH RECURSIVE step(number, name, type, modifier, list, depth) AS (
		SELECT attnum, attname, atttypid, atttypmod, false, 0
		FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
		UNION ALL
		SELECT number, name, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
		       CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END, list OR typtype <> 'd', depth + 1
		FROM step JOIN pg_type t ON t.oid = type
		WHERE typtype = 'd' OR typoutput = 'array_out'::regproc AND NOT list)
	SELECT DISTINCT ON (number) name, format_type(type, modifier), list FROM step ORDER BY number, depth DESC`

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (db *database) locate(table string) (schema, name string) {
	db.t.Helper()
	// The usual name needs no server, which the test may have stopped.
	parts := strings.Split(table, ".")
	if strings.Contains(table, `"`) {
		parts = db.texts("SELECT unnest(parse_ident(" + literal(table) + "))")
	}
	if len(parts) == 1 {
		return "public", parts[0]
	}
	return parts[0], parts[1]
}

func (db *database) tables() []string {
	db.t.Helper()
	return db.texts(`
		SELECT format('%I.%I', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname NOT IN ('pg_catalog', 'information_schema')
		ORDER BY 1`)
}

func (db *database) contents(table string) contents {
	db.t.Helper()
	var want contents
	var cells, originals []string
	for _, column := range db.query(fmt.Sprintf(columnsQuery, literal(table))) {
		name, value := *column[0], "source."+pgx.Identifier{*column[0]}.Sanitize()
		m := mappingOf(*column[1])
		if *column[2] == "t" {
			m = m.list()
		}
		want.Columns = append(want.Columns, testbed.Column{Name: name, Type: m.iceberg})
		cells = append(cells, m.cellOf(value))
		originals = append(originals, fmt.Sprintf("(%s, CASE WHEN %s THEN format('%%s', %s) END)", literal(name), m.inexactFor(value), value))
	}
	want.Columns = append(want.Columns, testbed.Column{Name: unrepresentableColumn, Type: "string"})
	// The rows of a table that inherits belong to that table alone.
	only := db.text("SELECT 'ONLY' FROM pg_class WHERE relkind = 'r' AND oid = " + literal(table) + "::regclass")
	schema, name := db.locate(table)
	want.Rows = db.query(fmt.Sprintf(
		"%s SELECT %s, (SELECT json_object_agg(k, v) FROM (VALUES %s) originals(k, v) WHERE v IS NOT NULL) FROM %s %s source",
		printing, strings.Join(cells, ", "), strings.Join(originals, ", "), only, pgx.Identifier{schema, name}.Sanitize()))
	return want
}

// mapping states in SQL what the lake holds for a type. In both expressions, $
// stands for the value.
type mapping struct {
	iceberg string
	// cell is the readers' text for a value that is not NULL.
	cell string
	// inexact says that the value belongs in _unrepresentable.
	inexact string
}

func (m mapping) cellOf(value string) string {
	// IS NULL would also hold for a composite value whose fields are all NULL.
	return strings.ReplaceAll("CASE WHEN num_nulls($) = 0 THEN "+m.cell+" END", "$", value)
}

func (m mapping) inexactFor(value string) string { return strings.ReplaceAll(m.inexact, "$", value) }

func (m mapping) list() mapping {
	const misshapen = "coalesce(array_ndims($) > 1 OR array_lower($, 1) <> 1, false)"
	const elements = " FROM generate_subscripts($, 1) position"
	return mapping{
		iceberg: "list<" + m.iceberg + ">",
		cell:    "CASE WHEN NOT " + misshapen + " THEN to_json(ARRAY(SELECT " + m.cellOf("($)[position]") + elements + " ORDER BY position))::text END",
		inexact: misshapen + " OR EXISTS (SELECT" + elements + " WHERE " + m.inexactFor("($)[position]") + ")",
	}
}

var plainMappings = map[string]mapping{
	"boolean":          {"boolean", "$::text", "false"},
	"smallint":         {"int", "$::text", "false"},
	"integer":          {"int", "$::text", "false"},
	"bigint":           {"long", "$::text", "false"},
	"real":             {"float", "CASE WHEN $ = 'NaN' THEN '7fc00000' ELSE encode(float4send($), 'hex') END", "false"},
	"double precision": {"double", "CASE WHEN $ = 'NaN' THEN '7ff8000000000000' ELSE encode(float8send($), 'hex') END", "false"},
	"bytea":            {"binary", "encode($, 'hex')", "false"},
	"date": {
		"date", "(CASE $ WHEN 'infinity' THEN '9999-12-31' WHEN '-infinity' THEN '0001-01-01' ELSE $::date END - date '1970-01-01')::text",
		"NOT isfinite($)",
	},
}

var (
	numericType   = regexp.MustCompile(`^numeric\((\d+),(-?\d+)\)$`)
	timestampType = regexp.MustCompile(`^timestamp(\(\d\))? (with|without) time zone$`)
	textMapping   = mapping{"string", "format('%s', $)", "false"}
)

func mappingOf(sourceType string) mapping {
	if m, ok := plainMappings[sourceType]; ok {
		return m
	}
	if match := numericType.FindStringSubmatch(sourceType); match != nil {
		precision, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi(match[2])
		return numericMapping(precision, scale)
	}
	if match := timestampType.FindStringSubmatch(sourceType); match != nil {
		return timestampMapping(map[string]string{"with": "timestamptz", "without": "timestamp"}[match[2]])
	}
	return textMapping
}

// numericMapping widens the scales that Postgres allows and Iceberg does not.
func numericMapping(precision, scale int) mapping {
	precision, scale = max(precision, scale, precision-scale), max(scale, 0)
	if precision > 38 {
		return textMapping
	}
	return mapping{fmt.Sprintf("decimal(%d,%d)", precision, scale), fmt.Sprintf("nullif(round($, %d), 'NaN')::text", scale), "$ = 'NaN'"}
}

// timestampMapping counts from the stored integer, since extract rounds near
// the end of the range.
func timestampMapping(name string) mapping {
	const tooLate = "$ > '294247-01-10 04:00:54.775807+00'"
	micros := "('x' || encode(" + name + "_send($), 'hex'))::bit(64)::bigint + 946684800000000"
	return mapping{
		iceberg: name,
		cell: "CASE WHEN $ = 'infinity' THEN '253402300799999999' WHEN $ = '-infinity' THEN '-62135596800000000'" +
			" WHEN NOT " + tooLate + " THEN (" + micros + ")::text END",
		inexact: "(NOT isfinite($) OR " + tooLate + ")",
	}
}
