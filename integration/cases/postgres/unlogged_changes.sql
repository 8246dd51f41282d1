-- Statements that add or remove rows without logging them block their table.
CREATE TABLE bystander (id int PRIMARY KEY);
CREATE TABLE rejoined (id int PRIMARY KEY);
DO $$ DECLARE t text; BEGIN
  FOREACH t IN ARRAY '{attached,detached,dropped,reattached}'::text[] LOOP
    EXECUTE format('
      CREATE TABLE %1$s (id int PRIMARY KEY) PARTITION BY RANGE (id);
      CREATE TABLE %1$s_low PARTITION OF %1$s FOR VALUES FROM (0) TO (10);
      CREATE TABLE %1$s_high PARTITION OF %1$s FOR VALUES FROM (10) TO (20);
      INSERT INTO %1$s VALUES (1), (11)', t);
  END LOOP;
END $$;

-- @start
-- @equal
-- @remember attached detached dropped reattached rejoined
-- @change
CREATE TABLE filled (id int PRIMARY KEY);
INSERT INTO filled VALUES (21);
ALTER TABLE attached ATTACH PARTITION filled FOR VALUES FROM (20) TO (30);

ALTER TABLE detached DETACH PARTITION detached_high;

DROP TABLE dropped_high;

ALTER TABLE reattached DETACH PARTITION reattached_high;
DELETE FROM reattached_high;
ALTER TABLE reattached ATTACH PARTITION reattached_high FOR VALUES FROM (10) TO (20);

DO $$ BEGIN EXECUTE format('
  ALTER PUBLICATION %1$I DROP TABLE rejoined;
  INSERT INTO rejoined VALUES (1);
  ALTER PUBLICATION %1$I ADD TABLE rejoined', (SELECT pubname FROM pg_publication));
END $$;
-- @blocked attached a table with rows was attached
-- @blocked detached a partition was detached or dropped
-- @blocked dropped a partition was detached or dropped
-- @blocked reattached a partition was detached or dropped
-- @blocked rejoined it left publication
INSERT INTO bystander VALUES (1);
-- @equal bystander
-- @kept attached detached dropped reattached rejoined
-- @reload attached detached dropped reattached rejoined
-- @equal
