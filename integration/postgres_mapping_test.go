package integration

import (
	"strings"
	"testing"
)

func TestCheckListsEveryTableSettingThatDoesNotSuit(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, newDatabaseWith(t, "CREATE TABLE t (id int PRIMARY KEY, a date, b text); CREATE TABLE u (id text PRIMARY KEY)"))
	p.configure(`
table:
  t:
    exclude-columns: [gone]
    partition: [hour(a), day(b)]
    sort: [missing]
    columns: {id: {mask: null}, a: {type: uuid}, b: {name: A}}
  u: {target: t, columns: {id: {type: uuid}}}
  typo: {exclude-columns: [x]}`)
	requireContains(t, strings.Join(strings.Fields(p.run(1, "check").Output()), " "),
		`"gone", which does not exist`, `hour does not apply to column "a"`, `day does not apply to column "b"`, `sort: column "missing"`,
		`"id" is part of the key, so it cannot be excluded or masked`, "cannot be read as uuid", "another column's name",
		"also goes to Iceberg table public.t", "could read as the same uuid", "its masks and exclusions may miss")

	p.configure("table: {typo: {owner: me}}")
	requireContains(t, p.run(0, "check").Output(), "matches no selected table")
}

func TestGrantsOnTheReplicatedColumnsSufficeAndShowPrintsTheMapping(t *testing.T) {
	t.Parallel()
	db := newDatabaseWith(t, "CREATE TABLE t (id int PRIMARY KEY, v text, card text, pin int); INSERT INTO t VALUES (1, 'a', 'b', 2)")
	p := newGuestPipeline(t, db, "TABLE t")
	p.configure("table: {t: {exclude-columns: card, partition: [bucket(4, id)], sort: v desc, columns: {v: {name: w}, pin: {mask: null}}}}")
	db.exec("REVOKE SELECT ON t FROM " + db.name)
	requireContains(t, p.run(1, "check").Output(), `GRANT SELECT ("id", "v") ON`)
	db.exec("GRANT SELECT (id, v) ON t TO " + db.name)
	p.start()
	p.wait()
	p.requireRows("t", []string{"id", "w", "card", "pin"}, []string{"1 | a | NULL"})
	requireContains(t, p.run(0, "show", "t").Stdout, "bucket(4, id)", "v desc nulls last", "Excluded columns", "from v", "masked: null")
}
