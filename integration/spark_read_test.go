package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Between them, the partitioned tables have a partition field of every type.
const readLayouts = `
table:
  public.plain2: {format-version: 2}
  public.split2:
    format-version: 2
    partition: [yes, "truncate(1000, d9)", day, "year(local)", "bucket(2, words)", "bucket(2, long)", "truncate(1, bytes)", "bucket(2, instant)"]
  public.split3:
    partition: ["truncate(10, n)", twice, single, d38, "bucket(2, d18)", "month(day)", local, "hour(instant)", "truncate(1, words)", "bucket(2, bytes)"]
`

// filters mean the same in Postgres and in Spark, but for sparkSpelling.
var filters = []string{
	"id > 0", "n = -2", "n IS NULL", "yes", "NOT yes", "long = -50000000000", "long > 90000000000",
	"single = -0.25", "single > 2", "twice = 0.125", "twice < -1",
	"d9 = -3.75", "d9 > 10", "d18 = -2000000000.0002", "d18 >= 0", "d38 = -99999999999999999999.5", "d38 > 0",
	"day = DATE '1969-12-30'", "day >= DATE '1970-01-05'",
	"local = TIMESTAMP '1969-12-31 23:00:00'", "local > TIMESTAMP '1970-01-01 03:00:00'",
	"instant = TIMESTAMPTZ '1969-12-31 17:00:00+00'", "instant < TIMESTAMPTZ '1969-12-30 00:00:00+00'",
	`bytes = '\xffffffff'`, `bytes < '\x00000005'`, "words = 'êé/ 1'", "words LIKE 'z%'", "words IS NULL", "big LIKE 'c%'",
	"list[1] = 4", "texts[1] = '-4'",
}

var sparkSpelling = strings.NewReplacer("TIMESTAMPTZ", "TIMESTAMP", "TIMESTAMP", "TIMESTAMP_NTZ", `'\x`, "X'", "[1]", "[0]",
	"-0.25", "-0.25F", "0.125", "0.125D")

func TestSparkReadsEveryLayoutAndItsPastFromS3(t *testing.T) {
	t.Parallel()
	tables := []string{"plain2", "plain3", "split2", "split3"}
	db := newDatabase(t)
	for _, table := range tables {
		db.exec(fill(everyType, table))
	}
	p := onS3(t, db, restCatalog.get(t).URL(), append(configFile(t, readLayouts), "--keep-snapshots", "2", "--compaction", "off")...)
	p.start()
	p.wait()
	const state = "SELECT concat(id, ':', coalesce(n, 99)) FROM public.$1 $2 ORDER BY id"
	loaded := db.texts(fill(state, "plain3", ""))
	tags := []string{p.awaitRestorePoint("plain2"), p.awaitRestorePoint("split3")}

	for _, table := range tables {
		db.exec(fill("CALL fill_$1(16, 40)", table))
		db.churn(table, 1)
	}
	p.wait()
	earlier, snapshots := db.texts(fill(state, "plain3", "")), []string{p.head("split2"), p.head("plain3")}
	for _, table := range tables {
		db.churn(table, 8)
	}
	p.wait()

	for _, table := range tables {
		want := db.texts(filtered(table, strings.NewReplacer()))
		if matched := slices.CompactFunc(slices.Clone(want), func(a, b string) bool { return a[:2] == b[:2] }); len(matched) != len(filters) {
			t.Fatalf("only these filters match a row: %v", matched)
		}
		requireLines(t, "filter and id in "+table, p.spark(filtered(table, sparkSpelling)), want)
	}
	requireLines(t, "format 2 at its tag", p.spark(state, "plain2", "VERSION AS OF '"+tags[0]+"'"), loaded)
	requireLines(t, "format 3 at its tag", p.spark(state, "split3", "VERSION AS OF '"+tags[1]+"'"), loaded)
	requireLines(t, "format 2 at a snapshot", p.spark(state, "split2", "VERSION AS OF "+snapshots[0]), earlier)
	requireLines(t, "format 3 at a snapshot", p.spark(state, "plain3", "VERSION AS OF "+snapshots[1]), earlier)
}

// filtered scans the table once for each filter, so that each is pushed down.
func filtered(table string, spelling *strings.Replacer) string {
	var scans []string
	for i, filter := range filters {
		scans = append(scans, fmt.Sprintf("SELECT %d AS line FROM public.%s WHERE %s", 1000*(10+i), table, spelling.Replace(filter)))
	}
	return strings.ReplaceAll(strings.Join(scans, " UNION ALL "), " AS line", " + id AS line") + " ORDER BY line"
}

// awaitRestorePoint returns the table's oldest hourly tag.
func (p *pipeline) awaitRestorePoint(table string) string {
	p.t.Helper()
	var tags []string
	eventually(p.t, table+" has a restore point", func() bool {
		info, err := javaReader.get(p.t).Info(p.ref(table))
		must(p.t, err)
		for name, ref := range info.Refs {
			if ref.Type == "tag" && strings.HasPrefix(name, "berglift_") {
				tags = append(tags, name)
			}
		}
		return len(tags) > 0
	})
	return slices.Min(tags)
}
