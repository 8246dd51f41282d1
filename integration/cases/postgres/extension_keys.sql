-- Keys whose comparison is not in pg_catalog, or needs a cast.
-- @flags --snapshot-range-rows 2
CREATE SCHEMA extensions;
CREATE EXTENSION citext SCHEMA extensions;
CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TYPE rank AS ENUM ('z', 'm', 'a');
CREATE DOMAIN known_rank AS rank;
CREATE TYPE pair AS (a int, b text);
CREATE TABLE folded (k extensions.citext PRIMARY KEY, v int);
CREATE TABLE loose (k text COLLATE caseless PRIMARY KEY, v int);
CREATE TABLE ranks (k known_rank PRIMARY KEY, v int);
CREATE TABLE pairs (k pair PRIMARY KEY, v int);
CREATE TABLE spans (k int4range PRIMARY KEY, v int);
CREATE TABLE classes (k regclass PRIMARY KEY, v int);

-- @values snapshot text
INSERT INTO folded VALUES ('a', 1), ('B', 2), ('c', 3), ('D', 4), ('e', 5);
INSERT INTO loose SELECT k::text, v FROM folded;
INSERT INTO ranks VALUES ('a', 1), ('m', 2), ('z', 3);
INSERT INTO pairs VALUES ((1, 'a'), 1), ((1, NULL), 2), ((NULL, NULL), 3), ((2, ''), 4), ((0, 'z'), 5);
INSERT INTO spans VALUES ('empty', 1), ('[1,2)', 2), ('(,)', 3);
INSERT INTO classes VALUES ('folded', 1), ('pg_class', 2), ('spans', 3);

UPDATE folded SET k = 'A' WHERE v = 1;
UPDATE loose SET k = 'A' WHERE v = 1;
DELETE FROM folded WHERE v = 2;
DELETE FROM ranks WHERE v = 2;
DELETE FROM pairs WHERE v IN (2, 3);
DELETE FROM spans WHERE v = 1;
-- @equal
