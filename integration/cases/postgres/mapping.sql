-- Each setting gives the same cells by the copy and by the log.
-- @env BERGLIFT_MASK_KEY=kkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkkk
-- @config
-- | table:
-- |   people:
-- |     exclude-columns: [card, words, derived]
-- |     partition: [bucket(4, email)]
-- |     columns:
-- |       id: {name: person_id}
-- |       _source_lsn: {name: their lsn}
-- |       email: {mask: hash, name: email_hash}
-- |       mood: {mask: hash}
-- |       moods: {mask: hash}
-- |       born: {mask: hash}
-- |       pay: {mask: hash}
-- |       big: {mask: hash}
-- |       grid: {mask: null}
-- |       place: {mask: null}
-- |   listed: {include-columns: [id, v]}
-- |   typed:
-- |     columns:
-- |       id: {type: uuid}
-- |       u: {type: uuid}
-- |       t: {type: time}
-- |       n: {type: decimal(5,2), name: amount}
-- |       f: {type: decimal(25,1)}
-- |       b: {type: boolean}
-- |       s: {type: string}
-- |       l: {type: string}
CREATE TYPE mood AS ENUM ('SECRET-calm', 'SECRET-sad');
CREATE TABLE people (
  card text, id int PRIMARY KEY, _source_lsn text, email text NOT NULL, words tsvector, mood mood, moods mood[], born timestamptz,
  pay numeric(9,2), big text STORAGE EXTERNAL, grid text[] NOT NULL, place point, derived text GENERATED ALWAYS AS (card || '!') STORED);
CREATE TABLE listed (hidden text, id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
CREATE TABLE listed_all (v text, hidden text, id int PRIMARY KEY);
ALTER TABLE listed_all REPLICA IDENTITY FULL;
ALTER TABLE listed ATTACH PARTITION listed_all DEFAULT;
CREATE TABLE typed (id uuid PRIMARY KEY, u text, t time NOT NULL, n numeric, f float8, b smallint, s date NOT NULL, l int[]);

-- HMAC spelt out, with the key above already combined with each pad.
CREATE FUNCTION hashed(v anyelement) RETURNS text STRICT LANGUAGE sql AS $$
  SELECT encode(sha256(repeat('7', 64)::bytea || sha256(convert_to(repeat(']', 64) || format('%s', v), 'UTF8'))), 'hex') $$;
CREATE VIEW people_mapped AS
SELECT id person_id, _source_lsn "their lsn", hashed(email) email_hash, hashed(mood) mood, hashed(moods) moods, hashed(born) born,
       hashed(pay) pay, hashed(big) big, NULL::text[] grid, NULL::text place FROM people;
CREATE VIEW listed_mapped AS SELECT id, v FROM listed;

-- @compare people=people_mapped listed=listed_mapped
-- @values
INSERT INTO people VALUES
  ('SECRET-card', 1, 'PUBLIC', 'SECRET-é@x', 'SECRET', 'SECRET-sad', '{SECRET-calm,NULL}', '1960-01-01 10:00+02', 1.5, repeat('SECRET', 9000), '{{SECRET}}', '(1,2)'),
  (NULL, 2, NULL, '', NULL, NULL, '{}', 'infinity', 'NaN', NULL, '{}', NULL);
INSERT INTO listed VALUES ('SECRET', 1, 'PUBLIC'), ('SECRET', 2, NULL);
INSERT INTO typed VALUES
  ('00000000-0000-0000-0000-000000000001', 'F0000000-0000-0000-0000-00000000000A', '23:59:59.999999', -1.500, 1e20, 1, 'infinity', '{{1},{2}}'),
  ('f0000000-0000-0000-0000-000000000002', 'nope', '24:00', 1.005, 0.25, 2, '1960-01-02', NULL),
  ('00000000-0000-0000-0000-000000000003', NULL, '00:00', 1000, 'NaN', 0, '2000-01-01', '{}');

-- @rows typed u t amount f b s l _unrepresentable
-- | f0000000-0000-0000-0000-00000000000a | 86399999999 | -1.50 | 100000000000000000000.0 | true | infinity | {{1},{2}} | NULL
-- | NULL | NULL | NULL | NULL | NULL | 1960-01-02 | NULL | {"amount":"1.005","b":"2","f":"0.25","t":"24:00:00","u":"nope"}
-- | NULL | 0 | NULL | NULL | false | 2000-01-01 | {} | {"amount":"1000","f":"NaN"}
-- @filtered typed id u t amount
-- @schema typed
-- | id uuid required identifier
-- | u uuid
-- | t time
-- | amount decimal(5,2)
-- | f decimal(25,1)
-- | b boolean
-- | s string required
-- | l string
-- | _source_commit_ts timestamptz
-- | _source_lsn long
-- | _unrepresentable string

-- The log leaves out big. What happens to other columns than the listed is no change.
UPDATE people SET id = id + 10, email = 'SECRET-new';
UPDATE listed SET v = 'PUBLIC too', id = 3 WHERE id = 2;
ALTER TABLE listed ADD later text DEFAULT 'SECRET', DROP hidden;
DELETE FROM listed WHERE id = 1;
INSERT INTO listed VALUES (4, 'x');
DELETE FROM typed WHERE b <> 1;
-- @equal
-- @rows typed id
-- | 00000000-0000-0000-0000-000000000001
-- @no-reload
-- @nowhere SECRET kkkkkkkkkkkkkkkk
