-- Every transform on every type that it takes. A table has one field for each column.
-- @config
-- | table:
-- |   identities:
-- |     partition: [b, i, l, f, d, n, day, ts, tz, s, bytes, '"1 odd, näme"']
-- |   buckets:
-- |     partition: [bucket(7, i), bucket(7, l), bucket(7, n), bucket(7, day), bucket(7, ts), bucket(7, tz), bucket(7, s), bucket(7, bytes), void(b), void(s)]
-- |     format-version: 2
-- |   truncated:
-- |     partition: [truncate(10, i), truncate(10, l), truncate(50, n), truncate(2, s), truncate(2, bytes), 'truncate(1, "1 odd, näme")']
-- |   years: {partition: [years(day), years(ts), years(tz)]}
-- |   months: {partition: [month(day), month(ts), month(tz)], format-version: 2}
-- |   days: {partition: [day(day), day(ts), day(tz)]}
-- |   hours: {partition: [hour(ts), hour(tz)]}
-- |   overridden:
-- |     partition: [u, t, bucket(7, u), bucket(7, t)]
-- |     columns: {u: {type: uuid}, t: {type: time}}
CREATE TABLE identities (
  id int PRIMARY KEY, b boolean, i int, l bigint, f real, d float8, n numeric(20,2),
  day date, ts timestamp, tz timestamptz, s text, bytes bytea, "1 odd, näme" text);
CREATE PROCEDURE on_each(statement text) LANGUAGE plpgsql AS $$ DECLARE t text; BEGIN
  FOREACH t IN ARRAY '{buckets,truncated,years,months,days,hours}'::text[] LOOP EXECUTE format(statement, t); END LOOP;
END $$;
CALL on_each('CREATE TABLE %s (LIKE identities INCLUDING ALL)');
CREATE TABLE overridden (id int PRIMARY KEY, u uuid, t time);

-- @compare identities buckets truncated years months days hours
-- @values snapshot
INSERT INTO identities VALUES
  (1, true, 34, 34, 1.5, 1.5, 14.20, '2017-11-16', '2017-11-16 22:31:08', '2017-11-16 22:31:08+05', 'iceberg', '\x00010203', 'a/b'),
  (2, false, -1, -9000000001, -2, -2, -0.01, '1969-12-31', '1969-12-31 23:59:59.999999', '1969-12-31 23:00+00', '😀é😀', '\xff', 'ü'),
  (3, true, 0, 0, 'Infinity', '-Infinity', 0, 'infinity', 'infinity', '-infinity', '', '', ''),
  (4, false, 2147483647, -10, 0, 0, 'NaN', '-infinity', '1900-03-01', '1500-01-01 00:00:00.5+00', '<nil>', '\x80ff00', 'null'),
  (5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (6, true, -10, 9, 1.5, 1.5, -999999999999999999.99, '0044-03-15 BC', '1970-01-01', '2400-02-29 00:00+00', 'ic', '\x0001', 'a');
CALL on_each('INSERT INTO %s TABLE identities');
INSERT INTO overridden VALUES (1, '0f79c3e0-677c-4bbd-a479-3f349cb785e7', '22:31:08'), (2, NULL, NULL), (3, 'f79c3e09-677c-4bbd-a479-3f349cb785e7', '00:00');

-- After a restart, deletes take their partition from the manifests.
-- @stop
-- @start
CALL on_each('INSERT INTO %s SELECT id + 10, b, i, l, f, d, n, day, ts, tz, s, bytes, "1 odd, näme" FROM identities');
CALL on_each('UPDATE %s SET id = id + 20 WHERE id < 10');
UPDATE identities SET id = id + 20;
UPDATE overridden SET id = id + 20;
-- @equal
-- @stop
-- @start
CALL on_each('DELETE FROM %s WHERE id < 20');
-- @equal
-- @filtered identities b i l f d n day ts tz s bytes
-- @filtered buckets b i l n day ts tz s bytes
-- @filtered truncated i l n s bytes
-- @filtered years day ts tz
-- @filtered months day ts tz
-- @filtered days day ts tz
-- @filtered hours ts tz
-- @filtered overridden u t
-- @rows overridden id u t
-- | 21 | 0f79c3e0-677c-4bbd-a479-3f349cb785e7 | 81068000000
-- | 22 | NULL | NULL
-- | 23 | f79c3e09-677c-4bbd-a479-3f349cb785e7 | 0
-- @no-reload
