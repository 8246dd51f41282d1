-- No value moves, whatever the database and the daemon's environment prefer.
-- @env TZ=Asia/Kathmandu PGTZ=America/St_Johns LC_ALL=de_DE.UTF-8
DO $$ BEGIN EXECUTE format($f$
  ALTER DATABASE %1$I SET TimeZone = 'Europe/Berlin';
  ALTER DATABASE %1$I SET DateStyle = 'German';
  ALTER DATABASE %1$I SET IntervalStyle = 'sql_standard';
  ALTER DATABASE %1$I SET bytea_output = 'escape';
  ALTER DATABASE %1$I SET extra_float_digits = -3$f$, current_database());
END $$;
CREATE TABLE instants (id int PRIMARY KEY, v timestamptz NOT NULL);
CREATE TABLE days (id int PRIMARY KEY, d date NOT NULL, t timestamp);
CREATE TABLE printed (id int PRIMARY KEY, n int, at timestamptz, i interval, t time, z timetz, b bytea, r real);

-- @values
INSERT INTO instants VALUES (1, 'infinity'), (2, '-infinity'), (3, '0044-03-15 12:00+00 BC'),
  (4, '20250-01-01 00:00+00'), (5, '1800-01-01 00:00+00'), (6, '294276-01-01 00:00+00');
INSERT INTO days VALUES (1, 'infinity', 'infinity'), (2, '-infinity', '-infinity'), (3, '4714-11-24 BC', '4714-11-24 BC'),
  (4, '5874897-12-31', '294247-01-10 04:00:54.775807'), (5, '1582-10-10', '1969-12-31 23:59:59.999999');
INSERT INTO printed VALUES (1, 0, '2024-03-31 02:30+00', '1 year -2 days 03:04:05.6', '24:00', '12:00+05:45', '\x005c27ff', 7.654321);

-- @rows instants id v _unrepresentable
-- | 1 | 253402300799999999 | {"v":"infinity"}
-- | 2 | -62135596800000000 | {"v":"-infinity"}
-- | 3 | -63517780800000000 | NULL
-- | 4 | 576861091200000000 | NULL
-- | 5 | -5364662400000000 | NULL
-- | 6 | NULL | {"v":"294276-01-01 00:00:00+00"}

UPDATE printed SET n = 1;
-- @equal printed
-- @rows printed at i t z b r
-- | 1711852200000000 | 1 year -2 days +03:04:05.6 | 24:00:00 | 12:00:00+05:45 | 005c27ff | 40f4f033
