-- A row is found whatever the log says of its old key.
-- @flags --snapshot-range-rows 2
CREATE TABLE moved (id int PRIMARY KEY, region text);
CREATE TABLE by_index (id int PRIMARY KEY, code text NOT NULL, v int);
CREATE UNIQUE INDEX by_code ON by_index (code) INCLUDE (v);
ALTER TABLE by_index REPLICA IDENTITY USING INDEX by_code;
CREATE TABLE by_row (id int PRIMARY KEY, v json);
ALTER TABLE by_row REPLICA IDENTITY FULL;
CREATE TABLE only_key (id int PRIMARY KEY);
CREATE TABLE toasted_key (k text STORAGE EXTERNAL PRIMARY KEY, v int);

-- @values
INSERT INTO moved VALUES (1, 'n'), (2, 'n'), (3, 'n');
INSERT INTO by_index SELECT g, 'c' || g, 0 FROM generate_series(1, 5) g;
INSERT INTO by_row SELECT g, '{}' FROM generate_series(1, 5) g;
INSERT INTO only_key SELECT generate_series(1, 5);
INSERT INTO toasted_key SELECT repeat('k', 2400) || g, g FROM generate_series(1, 5) g;

UPDATE moved SET id = 9 WHERE id = 1;
UPDATE moved SET region = 's' WHERE id = 2;
DELETE FROM moved WHERE id = 3;
UPDATE by_index SET id = 9 WHERE id = 1;
UPDATE by_index SET code = 'new' WHERE id = 2;
DELETE FROM by_index WHERE id = 3;
UPDATE by_row SET id = 9 WHERE id = 1;
UPDATE by_row SET v = NULL WHERE id = 2;
DELETE FROM by_row WHERE id = 3;
UPDATE toasted_key SET v = -1 WHERE v = 1;
UPDATE toasted_key SET k = k || 'x' WHERE v = 2;
DELETE FROM toasted_key WHERE v = 3;

-- Two rows swap keys, and a third returns to its own.
UPDATE only_key SET id = 0 WHERE id = 1;
UPDATE only_key SET id = 1 WHERE id = 2;
UPDATE only_key SET id = 2 WHERE id = 0;
UPDATE only_key SET id = 7 WHERE id = 3;
UPDATE only_key SET id = 3 WHERE id = 7;
-- @equal
-- @no-reload
-- @rows moved id region
-- | 9 | n
-- | 2 | s
