-- A table that inherits is a table of its own.
CREATE TABLE parent (id int PRIMARY KEY, v int);
CREATE TABLE child (extra text, PRIMARY KEY (id)) INHERITS (parent);
CREATE TABLE keyless_child () INHERITS (parent);
INSERT INTO parent VALUES (1, 0), (2, 0);
INSERT INTO child VALUES (1, 10, 'x'), (2, 10, 'y');
INSERT INTO keyless_child VALUES (1, 20);

-- @start
-- @equal parent child
UPDATE parent SET v = v + 1;
DELETE FROM parent WHERE id = 2;
-- @equal parent child
-- @rows parent id v
-- | 1 | 1
TRUNCATE ONLY parent;
-- @equal parent child
