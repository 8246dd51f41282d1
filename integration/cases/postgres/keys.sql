-- Ranges end on keys of every kind, and the log's changes find the copied rows.
-- @flags --snapshot-range-rows 2
CREATE TYPE rank AS ENUM ('z', 'm', 'a');
CREATE DOMAIN code AS varchar(9) CHECK (VALUE <> '');
CREATE TABLE composite (b int, v int, a text, PRIMARY KEY (a, b));
CREATE TABLE collated (k text COLLATE "en-x-icu" PRIMARY KEY, v int);
CREATE TABLE uuids (k uuid PRIMARY KEY, v int);
CREATE TABLE decimals (k numeric(9,2) PRIMARY KEY, v int);
CREATE TABLE numerics (k numeric PRIMARY KEY, v int);
CREATE TABLE floats (k float8 PRIMARY KEY, v int);
CREATE TABLE instants (k timestamptz PRIMARY KEY, v int);
CREATE TABLE bytes (k bytea PRIMARY KEY, v int);
CREATE TABLE enums (k rank, n int, v int, PRIMARY KEY (k, n));
CREATE TABLE domains (k code PRIMARY KEY, v int);
CREATE TABLE padded (k char(3) PRIMARY KEY, v int);
CREATE TABLE arrays (k int[] PRIMARY KEY, v int);

-- @values
INSERT INTO composite VALUES (1, 1, 'x'), (2, 2, 'x'), (11, 3, 'x'), (1, 4, 'x1'), (-1, 5, '');
INSERT INTO collated VALUES ('a', 1), ('B', 2), ('c', 3), ('É', 4), ('Z', 5), ('it''s \', 6);
INSERT INTO uuids SELECT md5(g::text)::uuid, g FROM generate_series(1, 5) g;
INSERT INTO decimals VALUES (-1.5, 1), ('NaN', 2), (0, 3), (10, 4), (9, 5);
INSERT INTO numerics VALUES (1.0, 1), ('NaN', 2), ('Infinity', 3), (10, 4), (9, 5);
INSERT INTO floats VALUES (0, 1), ('NaN', 2), ('-Infinity', 3), (0.1::float8 + 0.2::float8, 4), (0.3, 5);
INSERT INTO instants VALUES ('-infinity', 1), ('0001-01-01 00:00+00', 2), ('infinity', 3), ('9999-12-31 23:59:59.999999+00', 4),
  ('294276-01-01 00:00+00', 5), ('294276-01-02 00:00+00', 6);
INSERT INTO bytes VALUES ('', 1), ('\x00', 2), ('\x0000', 3), ('\x0001', 4), ('\xff00', 5);
INSERT INTO enums VALUES ('a', 1, 1), ('m', 1, 2), ('z', 1, 3), ('z', 2, 4), ('m', 2, 5);
INSERT INTO domains VALUES ('a', 1), ('b', 2), ('c', 3), ('d', 4), ('e', 5);
INSERT INTO padded VALUES ('a', 1), ('', 2), (' a', 3), ('abc', 4), ('b ', 5);
INSERT INTO arrays VALUES ('{}', 1), ('{NULL}', 2), ('{1,2}', 3), ('{{1},{2}}', 4), ('{{1,2}}', 5), ('{1}', 6);

-- A key that Iceberg rules out gives no identifier fields.
-- @schema composite
-- | b int required identifier
-- | v int
-- | a string required identifier
-- | _source_commit_ts timestamptz
-- | _source_lsn long
-- | _unrepresentable string
-- @schema floats
-- | k double required
-- | v int
-- | _source_commit_ts timestamptz
-- | _source_lsn long
-- | _unrepresentable string
DO $$ DECLARE t regclass; BEGIN
  FOR t IN SELECT attrelid FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
           WHERE attname = 'v' AND atttypid = 'int'::regtype AND relkind = 'r' LOOP
    EXECUTE format('DELETE FROM %1$s WHERE v IN (2, 5); UPDATE %1$s SET v = -v WHERE v IN (3, 4)', t);
  END LOOP;
END $$;

-- The first three keys equal the old ones for the server, and read differently.
UPDATE numerics SET k = 1.00 WHERE v = 1;
UPDATE floats SET k = '-0' WHERE v = 1;
UPDATE padded SET k = 'a ' WHERE v = 1;
UPDATE composite SET a = 'x1', b = 11 WHERE v = 1;
UPDATE collated SET k = 'A' WHERE v = 1;
UPDATE decimals SET k = 'NaN' WHERE v = 1;
UPDATE instants SET k = '0001-01-01 00:00+00' WHERE v = 1;
UPDATE bytes SET k = '\x00' WHERE v = 1;
UPDATE arrays SET k = '[0:0]={1}' WHERE v = 1;
-- @equal
-- @no-reload
