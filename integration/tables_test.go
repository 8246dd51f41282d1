package integration

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/berglift/berglift/internal/testbed"
)

// oneTable is the source for tests that are about something else.
const oneTable = "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'one'), (2, 'two');"

func newDatabaseWith(t *testing.T, sql string) *database {
	t.Helper()
	db := newDatabase(t)
	db.exec(sql)
	return db
}

// requireReplicates proves a load and a change of oneTable.
func (p *pipeline) requireReplicates() {
	p.t.Helper()
	p.wait("t")
	p.source.exec("UPDATE t SET v = concat(v, '!') WHERE id = 1")
	p.wait("t")
	p.requireEqual("t")
}

func (p *pipeline) requireAbsent(table string) {
	p.t.Helper()
	if _, err := javaReader.get(p.t).Info(p.ref(table)); !errors.Is(err, testbed.ErrNoTable) {
		p.t.Fatalf("%s should not be in the lake; reading it gave the error %v", table, err)
	}
}

func TestRowsCarryTheirCommit(t *testing.T) {
	t.Parallel()
	const now = "SELECT (extract(epoch FROM clock_timestamp()) * 1e6)::bigint"
	const position = "SELECT pg_current_wal_insert_lsn() - '0/0'"
	db := newDatabaseWith(t, oneTable)
	times, positions := []int64{db.number(now)}, []int64{db.number(position)}
	p := startPipeline(t, db)
	p.wait()
	times, positions = append(times, db.number(now)), append(positions, db.number(position))
	db.exec("UPDATE t SET v = 'changed' WHERE id = 2")
	times, positions = append(times, db.number(now)), append(positions, db.number(position))
	p.wait()

	for _, reader := range bothReaders(t) {
		info, err := reader.Info(p.ref("t"))
		if err != nil || info.FormatVersion != 3 {
			t.Errorf("%s finds format %d, with the error %v", reader.Name(), info.FormatVersion, err)
		}
		for column, bounds := range map[string][]int64{commitTimeColumn: times, lsnColumn: positions} {
			for id := 1; id <= 2; id++ {
				row := project(p.rows(reader, "t", testbed.Equal{Column: "id", Value: strconv.Itoa(id)}), []string{column}).Rows[0]
				if got, _ := strconv.ParseInt(*row[0], 10, 64); got < bounds[id-1] || got > bounds[id] {
					t.Errorf("%s of row %d is %d, outside %d to %d", column, id, got, bounds[id-1], bounds[id])
				}
			}
		}
	}
}

// Writers cut or drop the bounds of long strings, and readers skip files by them.
func TestFilteredScansFindLongStrings(t *testing.T) {
	t.Parallel()
	values := []string{"a", strings.Repeat("z", 5000), strings.Repeat("\U0010FFFF", 1100), strings.Repeat("0", 15) + strings.Repeat("é", 2500)}
	db := newDatabaseWith(t, "CREATE TABLE t (id int PRIMARY KEY, v text)")
	insert := func(first int) {
		var sql string
		for i, value := range values {
			sql += "INSERT INTO t VALUES (" + strconv.Itoa(first+i) + ", " + literal(value) + ");"
		}
		db.exec(sql)
	}
	insert(0)
	p := startPipeline(t, db, "--snapshot-range-rows", "2")
	p.wait()
	insert(10)
	p.wait()
	for _, reader := range bothReaders(t) {
		for _, value := range values {
			if found := len(p.rows(reader, "t", testbed.Equal{Column: "v", Value: value}).Rows); found != 2 {
				t.Errorf("%s finds %d of 2 rows with %.20q…", reader.Name(), found, value)
			}
		}
	}
}

func TestDataDirectoryMayHaveAnyName(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, newDatabaseWith(t, oneTable))
	p.DataDir = filepath.Join(filepath.Dir(p.DataDir), "my données 数据")
	p.start()
	p.requireReplicates()
	p.stop()
	p.start()
	p.requireReplicates()
}

func TestTablesAreSelectedByNameAndGlob(t *testing.T) {
	t.Parallel()
	db := newDatabaseWith(t, oneTable+`
		CREATE SCHEMA billing;
		CREATE TABLE unlisted (LIKE t INCLUDING ALL);
		CREATE TABLE billing.invoices (LIKE t INCLUDING ALL);
		CREATE TABLE billing.secrets (LIKE t INCLUDING ALL);
		INSERT INTO billing.invoices TABLE t`)
	p := startPipeline(t, db, "--tables", "t,billing.*", "--exclude-tables", "secrets", "--namespace", "lake")
	p.namespace = "lake"
	p.wait()
	db.exec("CREATE TABLE billing.later (id int PRIMARY KEY); INSERT INTO billing.later VALUES (1)")
	p.wait()
	p.requireEqual("t", "billing.invoices", "billing.later")
	p.requireAbsent("unlisted")
	p.requireAbsent("billing.secrets")
	const published = "SELECT tablename FROM pg_publication_tables ORDER BY 1"
	requireLines(t, "published tables", db.texts(published), []string{"invoices", "later", "t"})

	p.stop()
	kept := db.contents("billing.invoices")
	p.Flags = []string{"--tables", "t,unlisted", "--namespace", "lake"}
	p.start()
	p.wait()
	db.exec("DELETE FROM billing.invoices; INSERT INTO unlisted TABLE t")
	p.wait()
	p.requireEqual("t", "unlisted")
	p.requireContents("billing.invoices", kept)
	requireLines(t, "published tables", db.texts(published), []string{"t", "unlisted"})
}
