package integration

import (
	"strconv"
	"testing"

	"github.com/berglift/berglift/internal/testbed"
)

func TestEverySupportedPostgresReplicates(t *testing.T) {
	t.Parallel()
	for major := 14; major <= 18; major++ {
		t.Run(strconv.Itoa(major), func(t *testing.T) {
			t.Parallel()
			db := newDatabaseOn(t, startPostgres(t, testbed.PostgresOptions{Major: major}), "")
			db.exec(`
				CREATE TABLE t (id int PRIMARY KEY, price numeric(9,2), at timestamptz, tags text[], big text);
				ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
				INSERT INTO t SELECT g, g / 7.0, now(), '{a,NULL}', repeat('q', g * 50) FROM generate_series(1, 100) g;
				CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id);
				CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (50);
				CREATE TABLE high PARTITION OF parts DEFAULT;
				INSERT INTO parts SELECT generate_series(1, 100)`)
			p := startPipeline(t, db, "--snapshot-range-rows", "40")
			p.wait()
			p.requireEqual()

			p.kill()
			db.exec(`
				UPDATE t SET id = -id, price = 'NaN', at = 'infinity', tags = '{{a},{b}}' WHERE id % 3 = 0;
				DELETE FROM t WHERE id % 5 = 0;
				UPDATE parts SET id = id + 100 WHERE id < 10;
				TRUNCATE high`)
			p.start()
			p.wait()
			p.requireEqual()
			p.stop()
		})
	}
}
