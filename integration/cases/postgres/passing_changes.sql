-- Changes that are undone or covered up before the catalog is next read.
CREATE TYPE mood AS ENUM ('calm');
CREATE TYPE tone AS ENUM ('low');
CREATE TYPE size AS ENUM ('small');
CREATE TABLE moods (id int PRIMARY KEY, m mood);
CREATE TABLE tones (id int PRIMARY KEY, t tone[]);
CREATE TABLE sizes (id int PRIMARY KEY, s size, all_sizes size[]);
CREATE TABLE twins (id int PRIMARY KEY, v text);
ALTER TABLE twins REPLICA IDENTITY FULL;
INSERT INTO twins VALUES (1, 'first');

-- @start
-- @equal
-- @stop
ALTER TYPE mood ADD VALUE 'cross';
ALTER TYPE tone ADD VALUE 'high';
ALTER TYPE size ADD VALUE 'large';

INSERT INTO moods VALUES (1, 'cross');
INSERT INTO tones VALUES (1, '{low,NULL,high}');
INSERT INTO sizes VALUES (1, 'large', '{small,NULL,large}');

ALTER TYPE mood RENAME VALUE 'cross' TO 'angry';
ALTER TYPE tone RENAME VALUE 'high' TO 'shrill';

ALTER TABLE twins DROP CONSTRAINT twins_pkey;
INSERT INTO twins VALUES (1, 'second');
DELETE FROM twins WHERE v = 'second';
ALTER TABLE twins ADD PRIMARY KEY (id);

-- @start
-- @blocked moods enum label
-- @blocked tones enum label
-- @blocked twins key was made anew
-- @equal sizes
ALTER TYPE size ADD VALUE 'huge';

INSERT INTO sizes VALUES (2, 'huge', '{huge}');

-- @reload moods tones twins
-- @equal
