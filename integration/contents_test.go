package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/berglift/berglift/internal/testbed"
)

// The columns that the product adds.
const (
	commitTimeColumn      = "_source_commit_ts"
	lsnColumn             = "_source_lsn"
	unrepresentableColumn = "_unrepresentable"
)

// contents is a table's source columns and then _unrepresentable, with cells
// in the readers' canonical text. Only a column's Name and Type count.
type contents testbed.Table

// requireEqual requires both readers to find every column type and cell of the
// tables as in the source. No tables means all. It does not wait.
func (p *pipeline) requireEqual(tables ...string) {
	p.t.Helper()
	if len(tables) == 0 {
		if tables = p.source.tables(); len(tables) == 0 {
			p.t.Fatal("the source has no tables to compare")
		}
	}
	for _, table := range tables {
		p.requireContents(table, p.source.contents(table))
	}
}

// requireContents is requireEqual for what the source held earlier.
func (p *pipeline) requireContents(table string, want contents) {
	p.t.Helper()
	for _, reader := range bothReaders(p.t) {
		got := contentsOf(p.rows(reader, table))
		if difference := want.difference(p.t, got); difference != "" {
			p.t.Fatalf("%s, as %s reads it, %s", table, reader.Name(), difference)
		}
	}
}

// ref names the head of a source table's Iceberg table.
func (p *pipeline) ref(table string) testbed.TableRef {
	schema, name := p.source.locate(table)
	return testbed.TableRef{Catalog: cmp.Or(p.catalog, p.Catalog()), Properties: p.properties, Namespace: cmp.Or(p.namespace, schema), Name: name}
}

func (p *pipeline) rows(reader *testbed.Reader, table string, filter ...testbed.Equal) testbed.Table {
	p.t.Helper()
	rows, err := reader.Rows(p.ref(table), filter...)
	if err != nil {
		p.t.Fatalf("%s cannot read %s: %v", reader.Name(), table, err)
	}
	return rows
}

// contentsOf leaves out the columns that the source cannot vouch for.
func contentsOf(table testbed.Table) contents {
	var names []string
	for _, column := range table.Columns {
		if column.Name != commitTimeColumn && column.Name != lsnColumn {
			names = append(names, column.Name)
		}
	}
	return contents(project(table, names))
}

// project keeps those of the named columns that exist, in the order given.
func project(table testbed.Table, names []string) testbed.Table {
	projected := testbed.Table{Rows: make([][]*string, len(table.Rows))}
	for _, name := range names {
		at := slices.IndexFunc(table.Columns, func(column testbed.Column) bool { return column.Name == name })
		if at < 0 {
			continue
		}
		projected.Columns = append(projected.Columns, table.Columns[at])
		for i, row := range table.Rows {
			projected.Rows[i] = append(projected.Rows[i], row[at])
		}
	}
	return projected
}

// difference is empty if there is none.
func (c contents) difference(t *testing.T, got contents) string {
	t.Helper()
	if want, got := c.heading(), got.heading(); want != got {
		return fmt.Sprintf("has the columns\n  %s\nand should have\n  %s", got, want)
	}
	wantRows, gotRows := c.lines(t), got.lines(t)
	if slices.Equal(wantRows, gotRows) {
		return ""
	}
	return fmt.Sprintf("has %d rows for the source's %d.\nColumns: %s\nMissing:%s\nUnexpected:%s",
		len(gotRows), len(wantRows), c.heading(), sample(without(wantRows, gotRows)), sample(without(gotRows, wantRows)))
}

func (c contents) heading() string {
	var columns []string
	for _, column := range c.Columns {
		columns = append(columns, column.Name+" "+column.Type)
	}
	return strings.Join(columns, ", ")
}

// lines spells each row unambiguously, and sorts them.
func (c contents) lines(t *testing.T) []string {
	t.Helper()
	lines := make([]string, len(c.Rows))
	for i, row := range c.Rows {
		cells := make([]string, len(row))
		for j, cell := range row {
			cells[j] = spell(t, c.Columns[j], cell)
		}
		lines[i] = strings.Join(cells, " | ")
	}
	slices.Sort(lines)
	return lines
}

// spell removes the differences between one writer of JSON and another.
func spell(t *testing.T, column testbed.Column, cell *string) string {
	t.Helper()
	switch {
	case cell == nil:
		return "NULL"
	case column.Name == unrepresentableColumn:
		return respell[map[string]string](t, *cell)
	case strings.HasPrefix(column.Type, "list<"):
		return respell[[]*string](t, *cell)
	}
	return strconv.Quote(*cell)
}

func respell[T map[string]string | []*string](t *testing.T, text string) string {
	t.Helper()
	var value T
	must(t, json.Unmarshal([]byte(text), &value))
	canonical, err := json.Marshal(value)
	must(t, err)
	return string(canonical)
}

// without subtracts one multiset from another.
func without(lines, others []string) (rest []string) {
	count := map[string]int{}
	for _, line := range others {
		count[line]++
	}
	for _, line := range lines {
		if count[line]--; count[line] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}

func sample(lines []string) string {
	text := " " + strconv.Itoa(len(lines))
	for _, line := range lines[:min(len(lines), 5)] {
		text += fmt.Sprintf("\n  %.600s", line)
	}
	return text
}
