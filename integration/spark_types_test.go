package integration

import "testing"

func TestSparkFiltersAndRewritesUUIDs(t *testing.T) {
	t.Parallel()
	db := newDatabaseWith(t, "CREATE TABLE t (u uuid PRIMARY KEY, n int); INSERT INTO t SELECT md5(g::text)::uuid, g FROM generate_series(1, 9) g")
	p := startPipeline(t, db, configFile(t, `table: {public.t: {partition: ["bucket(2, u)"], columns: {u: {type: uuid}}}}`)...)
	p.wait()
	// One has its highest bit set, which Java takes for a sign.
	const some = "SELECT concat(u, ' ', n) FROM public.t WHERE u IN ('c4ca4238-a0b9-2382-0dcc-509a6f75849b', '1679091c-5a88-0faf-6fb5-e6087eb1b2dc') ORDER BY n"
	requireLines(t, "from our files", p.spark(some), db.texts(some))
	p.spark(rewriteData, "t")
	db.exec("UPDATE t SET n = -n WHERE n < 4")
	p.wait()
	// Spark's filters miss UUIDs in the files that it wrote itself.
	const all = "SELECT concat(u, ' ', n) FROM public.t ORDER BY n"
	requireLines(t, "from Spark's files and ours", p.spark(all), db.texts(all))
	p.requireNoReload()
}
