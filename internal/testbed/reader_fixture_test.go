package testbed_test

import (
	"database/sql"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	sqlcatalog "github.com/apache/iceberg-go/catalog/sql"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/table/dv"
	_ "modernc.org/sqlite"

	"github.com/berglift/berglift/internal/testbed"
)

var everyType = iceberg.NewSchemaWithIdentifiers(0, []int{1},
	iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64, Required: true},
	iceberg.NestedField{ID: 2, Name: "flag", Type: iceberg.PrimitiveTypes.Bool},
	iceberg.NestedField{ID: 3, Name: "small", Type: iceberg.PrimitiveTypes.Int32},
	iceberg.NestedField{ID: 4, Name: "real", Type: iceberg.PrimitiveTypes.Float32},
	iceberg.NestedField{ID: 5, Name: "wide", Type: iceberg.PrimitiveTypes.Float64},
	iceberg.NestedField{ID: 6, Name: "price", Type: iceberg.DecimalTypeOf(38, 10)},
	iceberg.NestedField{ID: 7, Name: "day", Type: iceberg.PrimitiveTypes.Date},
	iceberg.NestedField{ID: 8, Name: "clock", Type: iceberg.PrimitiveTypes.Time},
	iceberg.NestedField{ID: 9, Name: "local", Type: iceberg.PrimitiveTypes.Timestamp},
	iceberg.NestedField{ID: 10, Name: "instant", Type: iceberg.PrimitiveTypes.TimestampTz},
	iceberg.NestedField{ID: 11, Name: "bytes", Type: iceberg.PrimitiveTypes.Binary},
	iceberg.NestedField{ID: 12, Name: "uuid", Type: iceberg.PrimitiveTypes.UUID},
	iceberg.NestedField{ID: 13, Name: "text", Type: iceberg.PrimitiveTypes.String},
	iceberg.NestedField{ID: 14, Name: "words", Type: &iceberg.ListType{ElementID: 16, Element: iceberg.PrimitiveTypes.String}},
	iceberg.NestedField{ID: 15, Name: "days", Type: &iceberg.ListType{ElementID: 17, Element: iceberg.PrimitiveTypes.Date}},
)

// The dates and timestamps lie before Christ and in the year 20250. The row at
// position 1 is the one to delete.
const everyTypeRows = `[
	{"id": 1, "flag": true, "small": -2147483648, "real": 1.5, "wide": "-Inf",
	 "price": "9999999999999999999999999999.9999999999", "day": -735000, "clock": "23:59:59.999999",
	 "local": "-63500000000000001", "instant": "576870000000000001", "bytes": "AP8=",
	 "uuid": "f79c3e09-677c-4bbd-a479-3f349cb785e7", "text": "é\n😀", "words": ["<é\"😀>", null, ""], "days": [6676700]},
	{"id": 2, "small": 5, "price": "1", "text": "deleted", "words": ["deleted"]},
	{"id": 3},
	{"id": "9223372036854775807", "flag": false, "small": 7, "real": "NaN", "wide": "NaN",
	 "price": "0.0000000001", "day": 0, "bytes": "", "text": "", "words": [], "days": [null, -1]}
]`

// fixture is a format 3 table that iceberg-go writes.
type fixture struct {
	t     *testing.T
	ref   testbed.TableRef
	table *table.Table
}

func createTable(t *testing.T) *fixture {
	t.Helper()
	ref := testbed.TableRef{Catalog: filepath.Join(t.TempDir(), "odd #1 100%.db"), Namespace: "shop", Name: "things"}
	dsn := url.URL{Scheme: "file", Path: ref.Catalog, RawQuery: "_pragma=journal_mode(WAL)"}
	db, err := sql.Open("sqlite", dsn.String())
	check(t, err)
	closeAfter(t, db)
	cat, err := sqlcatalog.NewCatalog("berglift", db, sqlcatalog.SQLite, iceberg.Properties{"warehouse": "file://" + t.TempDir()})
	check(t, err)
	check(t, cat.CreateNamespace(t.Context(), table.Identifier{ref.Namespace}, nil))
	created, err := cat.CreateTable(t.Context(), table.Identifier{ref.Namespace, ref.Name}, everyType,
		catalog.WithProperties(iceberg.Properties{"format-version": "3", "write.parquet.compression-codec": "zstd"}))
	check(t, err)
	return &fixture{t: t, ref: ref, table: created}
}

func (f *fixture) appendRows(rows string) {
	f.t.Helper()
	schema, err := table.SchemaToArrowSchema(f.table.Schema(), nil, true, false)
	check(f.t, err)
	data, err := array.TableFromJSON(memory.DefaultAllocator, schema, []string{rows})
	check(f.t, err)
	defer data.Release()
	f.table, err = f.table.AppendTable(f.t.Context(), data, 1024, iceberg.Properties{"note": "mine"})
	check(f.t, err)
}

// deleteRow adds a deletion vector to the table's only data file.
func (f *fixture) deleteRow(position int64) {
	f.t.Helper()
	ctx := f.t.Context()
	tasks, err := f.table.Scan().PlanFiles(ctx)
	check(f.t, err)
	writer := dv.NewDVWriter(icebergio.LocalFS{}, func(int32) *iceberg.PartitionSpec { return iceberg.UnpartitionedSpec })
	check(f.t, writer.AddPosition(tasks[0].File.FilePath(), position, 0, nil))
	vectors, err := writer.Flush(ctx, "file://"+filepath.Join(f.t.TempDir(), "vector.puffin"))
	check(f.t, err)
	tx := f.table.NewTransaction()
	check(f.t, tx.NewRowDelta(nil).AddDeletes(vectors...).Commit(ctx))
	f.table, err = tx.Commit(ctx)
	check(f.t, err)
}

func (f *fixture) head() int64 { return f.table.CurrentSnapshot().SnapshotID }
