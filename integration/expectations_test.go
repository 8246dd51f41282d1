package integration

import (
	"slices"
	"strings"
	"testing"

	"github.com/berglift/berglift/lag"
)

// awaitFirstRange returns once the table's load has copied some rows.
func (p *pipeline) awaitFirstRange(table string) {
	p.t.Helper()
	eventually(p.t, "a range of "+table+" is copied", func() bool {
		status := p.tableStatus(table)
		return status.State == lag.Streaming || status.Load != nil && status.Load.Rows > 0
	})
}

// requireRows compares some columns with rows that are spelt "a | NULL | c".
func (p *pipeline) requireRows(table string, columns, want []string) {
	p.t.Helper()
	want = slices.Sorted(slices.Values(want))
	for _, reader := range bothReaders(p.t) {
		var got []string
		for _, row := range project(p.rows(reader, table), columns).Rows {
			cells := slices.Repeat([]string{"NULL"}, len(row))
			for i, cell := range row {
				if cell != nil {
					cells[i] = *cell
				}
			}
			got = append(got, strings.Join(cells, " | "))
		}
		slices.Sort(got)
		requireLines(p.t, table+" in "+reader.Name(), got, want)
	}
}

// requireSchema compares columns that are spelt "name type [required] [identifier]".
func (p *pipeline) requireSchema(table string, want []string) {
	p.t.Helper()
	for _, reader := range bothReaders(p.t) {
		info, err := reader.Info(p.ref(table))
		must(p.t, err)
		var got []string
		for _, column := range p.rows(reader, table).Columns {
			line := column.Name + " " + column.Type
			if column.Required {
				line += " required"
			}
			if slices.Contains(info.IdentifierFields, column.Name) {
				line += " identifier"
			}
			got = append(got, line)
		}
		requireLines(p.t, "the schema of "+table+" in "+reader.Name(), got, want)
	}
}

func (p *pipeline) requireNoReload() {
	p.t.Helper()
	if log := p.Log(); !strings.Contains(log, "msg=loading") || strings.Contains(log, "msg=reloading") {
		p.t.Fatal("the log should show a load and no reload")
	}
}

func requireLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s:\n  %s\nwant:\n  %s", what, strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}
