package testbed_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/berglift/berglift/internal/testbed"
)

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

// lines reads the rows as sorted lines of cells.
func lines(t *testing.T, reader *testbed.Reader, ref testbed.TableRef, filter ...testbed.Equal) []string {
	t.Helper()
	table, err := reader.Rows(ref, filter...)
	check(t, err)
	var lines []string
	for _, row := range table.Rows {
		cells := slices.Repeat([]string{"-"}, len(row))
		for i, cell := range row {
			if cell != nil {
				cells[i] = *cell
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	slices.Sort(lines)
	return lines
}

func TestReaders(t *testing.T) {
	for _, start := range []func() (*testbed.Reader, error){testbed.StartJavaReader, testbed.StartPyIcebergReader} {
		reader, err := start()
		check(t, err)
		closeAfter(t, reader)
		t.Run(reader.Name(), func(t *testing.T) {
			t.Run("spells every type", func(t *testing.T) { testEveryType(t, reader) })
			t.Run("follows commits", func(t *testing.T) { testCommits(t, reader) })
			t.Run("reports missing tables", func(t *testing.T) { testMissingTables(t, reader) })
		})
	}
}

func testEveryType(t *testing.T, reader *testbed.Reader) {
	f := createTable(t)
	f.appendRows(everyTypeRows)
	f.deleteRow(1)

	want := []string{
		"1|true|-2147483648|3fc00000|fff0000000000000|9999999999999999999999999999.9999999999|-735000|86399999999|" +
			"-63500000000000001|576870000000000001|00ff|f79c3e09-677c-4bbd-a479-3f349cb785e7|é\n😀|" +
			`["\u003cé\"😀\u003e",null,""]|["6676700"]`,
		"3|-|-|-|-|-|-|-|-|-|-|-|-|-|-",
		`9223372036854775807|false|7|7fc00000|7ff8000000000000|0.0000000001|0|-|-|-||-||[]|[null,"-1"]`,
	}
	expect(t, lines(t, reader, f.ref), want)
	expect(t, lines(t, reader, f.ref, testbed.Equal{Column: "text", Value: "é\n😀"}), want[:1])
	expect(t, lines(t, reader, f.ref, testbed.Equal{Column: "id", Value: "9223372036854775807"}), want[2:])
	expect(t, lines(t, reader, f.ref, testbed.Equal{Column: "small", Value: "7"}, testbed.Equal{Column: "id", Value: "1"}), nil)

	table, err := reader.Rows(f.ref)
	check(t, err)
	var types []string
	for _, column := range table.Columns {
		types = append(types, column.Type)
	}
	expect(t, table.Columns[0], testbed.Column{Name: "id", Type: "long", Required: true, ID: 1})
	expect(t, strings.Join(types, " "), "long boolean int float double decimal(38,10) date time "+
		"timestamp timestamptz binary uuid string list<string> list<date>")

	count, sums, err := reader.Totals(f.ref, "price", "id", "small")
	check(t, err)
	expect(t, count, 3)
	expect(t, sums, []string{"10000000000000000000000000000.0000000000", "9223372036854775811", "-2147483641"})
}

func testCommits(t *testing.T, reader *testbed.Reader) {
	f := createTable(t)
	expect(t, lines(t, reader, f.ref), nil)
	_, sums, err := reader.Totals(f.ref, "id", "price")
	check(t, err)
	expect(t, sums, []string{"0", "0.0000000000"})
	snapshots, err := reader.Snapshots(f.ref)
	check(t, err)
	expect(t, len(snapshots), 0)

	f.appendRows(everyTypeRows)
	first := f.ref
	first.Snapshot = f.head()
	f.deleteRow(1)

	var callers errgroup.Group
	for want, ref := range map[int64]testbed.TableRef{4: first, 3: f.ref} {
		callers.Go(func() error {
			count, _, err := reader.Totals(ref)
			expect(t, count, want)
			return err
		})
	}
	check(t, callers.Wait())

	snapshots, err = reader.Snapshots(f.ref)
	check(t, err)
	expect(t, snapshots, []testbed.Snapshot{
		{ID: first.Snapshot, Operation: "append", Summary: f.table.SnapshotByID(first.Snapshot).Summary.Properties},
		{ID: f.head(), Parent: first.Snapshot, Operation: "delete", Summary: f.table.CurrentSnapshot().Summary.Properties},
	})

	info, err := reader.Info(f.ref)
	check(t, err)
	expect(t, info, testbed.TableInfo{
		FormatVersion:    3,
		IdentifierFields: []string{"id"},
		Refs:             map[string]testbed.Ref{"main": {Type: "branch", Snapshot: f.head()}},
		Properties:       f.table.Properties(),
	})

	if reader.Name() == "java" {
		testPlanning(t, reader, f)
	}
}

func testPlanning(t *testing.T, reader *testbed.Reader, f *fixture) {
	files, err := reader.Files(f.ref)
	check(t, err)
	if len(files) != 1 || len(files[0].Deletes) != 1 {
		t.Fatalf("planned %+v", files)
	}
	expect(t, files[0].Records, 4)
	expect(t, files[0].Deletes[0].Format, "puffin")
	expect(t, files[0].Deletes[0].Cardinality, 1)

	f.deleteRow(2)
	if _, err := reader.Files(f.ref); err == nil || !strings.Contains(err.Error(), "multiple DVs") {
		t.Errorf("with two vectors for one file, got %v", err)
	}
}

func testMissingTables(t *testing.T, reader *testbed.Reader) {
	f := createTable(t)
	noTable, noFile, emptyFile := f.ref, f.ref, f.ref
	noTable.Name = "other"
	noFile.Catalog = filepath.Join(t.TempDir(), "catalog.db")
	emptyFile.Catalog = filepath.Join(t.TempDir(), "catalog.db")
	check(t, os.WriteFile(emptyFile.Catalog, nil, 0o600))
	for _, ref := range []testbed.TableRef{noTable, noFile, emptyFile} {
		if _, err := reader.Rows(ref); !errors.Is(err, testbed.ErrNoTable) {
			t.Errorf("%+v: got %v", ref, err)
		}
	}

	noSnapshot := f.ref
	noSnapshot.Snapshot = 42
	if _, err := reader.Rows(noSnapshot); err == nil || errors.Is(err, testbed.ErrNoTable) {
		t.Errorf("a missing snapshot gave %v", err)
	}
}
