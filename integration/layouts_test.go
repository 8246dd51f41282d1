package integration

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/berglift/berglift/internal/testbed"
)

// configure gives the next start a file of settings.
func (p *pipeline) configure(yaml string) {
	p.t.Helper()
	path := filepath.Join(p.t.TempDir(), "berglift.yaml")
	must(p.t, os.WriteFile(path, []byte(yaml), 0o600))
	p.Flags = append(slices.Clip(p.Flags), "--config", path)
}

// viewedSource expects some tables only, each to be as a view shows it.
type viewedSource struct {
	source
	views map[string]string
}

// viewed takes "table" or "table=view".
func viewed(from source, pairs []string) viewedSource {
	s := viewedSource{source: from, views: map[string]string{}}
	for _, pair := range pairs {
		names := strings.Split(pair, "=")
		s.views[names[0]] = names[len(names)-1]
	}
	return s
}

func (s viewedSource) tables() []string { return slices.Sorted(maps.Keys(s.views)) }

func (s viewedSource) contents(table string) contents { return s.source.contents(s.views[table]) }

// requireFiltered scans for each value of the columns. Java prunes files by its
// own transforms, so a wrong partition value shows as a missing row.
func (p *pipeline) requireFiltered(table string, columns []string) {
	p.t.Helper()
	java := javaReader.get(p.t)
	all := p.rows(java, table)
	for _, column := range columns {
		counts := map[testbed.Equal]int{}
		for _, row := range project(all, []string{column}).Rows {
			filter := testbed.Equal{Column: column, Absent: row[0] == nil}
			if row[0] != nil {
				filter.Value = *row[0]
			}
			counts[filter]++
		}
		for filter, want := range counts {
			if got := len(p.rows(java, table, filter).Rows); got != want {
				p.t.Errorf("%s has %d rows for %+v, and a filtered scan finds %d", table, want, filter, got)
			}
		}
	}
}

// requireOrdered is for a table of one file, which is read from start to end.
func (p *pipeline) requireOrdered(table, column string, want []string) {
	p.t.Helper()
	for _, reader := range bothReaders(p.t) {
		var got []string
		for _, row := range project(p.rows(reader, table), []string{column}).Rows {
			got = append(got, *row[0])
		}
		requireLines(p.t, "the order of "+table+" in "+reader.Name(), got, want)
	}
}

func (p *pipeline) requireFormat(table, want string) {
	p.t.Helper()
	info, err := javaReader.get(p.t).Info(p.ref(table))
	must(p.t, err)
	requireLines(p.t, "the format of "+table, []string{strconv.Itoa(info.FormatVersion)}, []string{want})
}
