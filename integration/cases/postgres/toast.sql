-- The log leaves out a large value that an update did not change.
CREATE TABLE by_key (
  id int PRIMARY KEY, n int, big text STORAGE EXTERNAL, bytes bytea STORAGE EXTERNAL,
  list numeric(9,2)[] STORAGE EXTERNAL, grid int[] STORAGE EXTERNAL, small numeric(9,2));
CREATE TABLE by_row (LIKE by_key INCLUDING ALL);
ALTER TABLE by_row REPLICA IDENTITY FULL;
CREATE TABLE required (id int PRIMARY KEY, n int, big text STORAGE EXTERNAL NOT NULL);
CREATE VIEW large AS
SELECT g, 0 n, repeat('q', 40000) || g big, convert_to(repeat('b', 9000) || g, 'UTF8') bytes,
       array_fill(g::numeric, '{900}') || CASE g % 2 WHEN 0 THEN 'NaN'::numeric END list, array_fill(g, '{40,40}') grid, 'NaN'::numeric small
FROM generate_series(1, 20) g;

-- @values
INSERT INTO by_key SELECT * FROM large WHERE g <= 6;
INSERT INTO by_row SELECT * FROM large WHERE g <= 6;
INSERT INTO required SELECT g, n, big FROM large WHERE g <= 2;

-- The value is in the lake.
UPDATE by_key SET n = 1;
UPDATE by_row SET n = 1;
UPDATE required SET n = 1;
UPDATE by_key SET big = NULL, small = 1 WHERE id = 1;
UPDATE by_row SET big = NULL, small = 1 WHERE id = 1;
UPDATE by_key SET grid = '{1}' WHERE id = 2;
-- @equal

-- It is in the same batch.
INSERT INTO by_key SELECT * FROM large WHERE g IN (7, 8);
UPDATE by_key SET n = 2 WHERE id = 7;
UPDATE by_key SET id = 108 WHERE id = 8;

-- It is under another key, which another row then takes.
UPDATE by_key SET id = 103 WHERE id = 3;
UPDATE by_key SET id = 203 WHERE id = 103;
UPDATE by_key SET id = 3 WHERE id = 4;
UPDATE by_row SET id = id + 100;
UPDATE required SET id = id + 100;

-- It is under the same key, but belongs to a row that was deleted.
DELETE FROM by_key WHERE id = 5;
UPDATE by_key SET id = 5 WHERE id = 6;
-- @equal
-- @no-reload
