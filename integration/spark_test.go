package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// spark runs a statement on the pipeline's catalog, and gives each row as a line.
// Tables are named as in the source.
func (p *pipeline) spark(format string, args ...string) (lines []string) {
	p.t.Helper()
	ref := p.ref("t")
	statement := strings.ReplaceAll(fill(format, args...), "public.", ref.Namespace+".")
	rows, err := sharedSpark.get(p.t).SQL(ref, statement)
	if err != nil {
		p.t.Fatalf("%.4000s\nin: %.2000s", err, statement)
	}
	for _, row := range rows {
		lines = append(lines, strings.Join(row, " "))
	}
	return lines
}

// fill puts args in the place of $1, $2 and so on.
func fill(format string, args ...string) string {
	for i, arg := range args {
		format = strings.ReplaceAll(format, fmt.Sprintf("$%d", i+1), arg)
	}
	return format
}

const (
	rewriteData      = "CALL system.rewrite_data_files('public.$1', options => map('rewrite-all', 'true'))"
	rewriteDeletes   = "CALL system.rewrite_position_delete_files('public.$1', options => map('rewrite-all', 'true'))"
	rewriteManifests = "CALL system.rewrite_manifests('public.$1')"
	expireSnapshots  = "CALL system.expire_snapshots('public.$1', older_than => TIMESTAMP '2200-01-01 00:00:00', retain_last => 1)"
	removeOrphans    = "CALL system.remove_orphan_files('public.$1')"
)

// everyType fills a table with rows whose values all follow from id, in both
// signs, and with a NULL in each column now and then. big is kept out of line.
const everyType = `
CREATE TABLE $1 (id int PRIMARY KEY, n int, yes boolean, long bigint, single real, twice float8, d9 numeric(9,2), d18 numeric(18,4),
  d38 numeric(38,10), day date, local timestamp, instant timestamptz, bytes bytea, words text, list int[], texts text[], big text);
ALTER TABLE $1 ALTER big SET STORAGE EXTERNAL;
CREATE PROCEDURE fill_$1(first int, last int) LANGUAGE sql AS $$
  INSERT INTO $1 SELECT id, v, v > 0, v * 10000000000, v / 4.0, v / 8.0, v * 1.25, v * 1000000000.0001, v * 1e20 + 0.5,
    date '1970-01-01' + v, timestamp '1970-01-01' + v * interval '1 hour', timestamptz '1970-01-01 00:00+00' + v * interval '7 hours',
    int4send(v), chr(233 + v) || 'é/ ' || v, ARRAY[v, NULL], ARRAY[v::text], repeat(md5(id::text), 100)
  FROM generate_series(first, last) id, LATERAL (SELECT nullif(id % 41, 7) - 20 AS v) value $$;
CALL fill_$1(1, 15);`

// churn moves rows between partitions and deletes one. It leaves big unchanged.
func (db *database) churn(table string, round int) {
	db.t.Helper()
	db.exec(fmt.Sprintf(`UPDATE %s SET n = n + 1, day = day + 1, words = 'z' || words WHERE id %% 9 = %d %% 9; DELETE FROM %[1]s WHERE id = 2 + 3 * %[2]d`, table, round))
}

// configFile gives the flags that name a file with the text.
func configFile(t *testing.T, yaml string) []string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "berglift.yaml")
	must(t, os.WriteFile(file, []byte(yaml), 0o600))
	return []string{"--config", file}
}

// commitUntilCompacted makes small commits until the daemon has rewritten files of each table.
func (p *pipeline) commitUntilCompacted(change func(table string, round int), tables ...string) {
	p.t.Helper()
	round := 0
	eventually(p.t, "the tables are compacted", func() bool {
		var waiting []string
		for _, table := range tables {
			if !p.hasCompacted(table) {
				change(table, round)
				waiting = append(waiting, table)
			}
		}
		tables, round = waiting, round+1
		p.wait()
		return len(tables) == 0
	})
}

func (p *pipeline) hasCompacted(table string) bool {
	p.t.Helper()
	for _, snapshot := range p.history(table) {
		if snapshot.Operation == "replace" && snapshot.Summary["engine-name"] == "berglift" {
			return true
		}
	}
	return false
}

func (p *pipeline) head(table string) string {
	p.t.Helper()
	history := p.history(table)
	return fmt.Sprint(history[len(history)-1].ID)
}
