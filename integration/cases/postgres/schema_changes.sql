-- A changed schema blocks its table alone, which keeps its rows until a reload.
CREATE TYPE mood AS ENUM ('calm', 'sad');
CREATE TABLE bystander (id int PRIMARY KEY, v int NOT NULL, w int);
INSERT INTO bystander VALUES (1, 10, 100);
CREATE TABLE relabelled (id int PRIMARY KEY, v mood[]);
INSERT INTO relabelled VALUES (1, '{sad}');
CREATE TYPE answer AS ENUM ('yes');
CREATE TABLE misquoted (id int PRIMARY KEY, v answer);
CREATE TABLE recomputed (id int PRIMARY KEY, g int GENERATED ALWAYS AS (id * 2) STORED);
INSERT INTO recomputed VALUES (1);
DO $$ DECLARE t text; BEGIN
  FOREACH t IN ARRAY '{added,dropped,readded,renamed,retyped,rewritten,relaxed,rekeyed,widened,restored}'::text[] LOOP
    EXECUTE format('CREATE TABLE %1$s (LIKE bystander INCLUDING ALL); INSERT INTO %1$s TABLE bystander', t);
  END LOOP;
END $$;

-- @start
-- @equal
-- @remember added dropped readded renamed retyped rewritten relaxed rekeyed widened restored relabelled
-- @change
ALTER TABLE added ADD x int NOT NULL DEFAULT 5;
INSERT INTO added VALUES (2, 2, 2, 2);

ALTER TABLE dropped DROP v;

ALTER TABLE readded DROP w, ADD w int;

ALTER TABLE renamed RENAME v TO x;
UPDATE renamed SET x = 11;

ALTER TABLE retyped ALTER v TYPE text, ALTER id TYPE bigint;

ALTER TABLE rewritten ALTER v TYPE int USING v * 100;

ALTER TABLE relaxed ALTER v DROP NOT NULL;
INSERT INTO relaxed VALUES (2, NULL);

ALTER TABLE rekeyed DROP CONSTRAINT rekeyed_pkey, ADD PRIMARY KEY (v);
INSERT INTO rekeyed VALUES (1, 11);

ALTER TABLE widened DROP CONSTRAINT widened_pkey, ADD PRIMARY KEY (id, v);
INSERT INTO widened VALUES (1, 11);

ALTER TABLE restored DROP CONSTRAINT restored_pkey, ADD PRIMARY KEY (id, v);
INSERT INTO restored VALUES (1, 11);
DELETE FROM restored WHERE v = 11;
ALTER TABLE restored DROP CONSTRAINT restored_pkey, ADD PRIMARY KEY (id);

ALTER TYPE answer RENAME VALUE 'yes' TO 'aye';
INSERT INTO misquoted VALUES (1, 'aye');
ALTER TYPE answer RENAME VALUE 'aye' TO 'yes';

ALTER TABLE recomputed ALTER g SET EXPRESSION AS (id * 3);

ALTER TYPE mood RENAME VALUE 'sad' TO 'blue';
-- @blocked rewritten column "v" was altered and the table rewritten
-- @blocked added column "x" was added
-- @blocked dropped column "v" was dropped
-- @blocked readded column "w" was dropped
-- @blocked renamed column "v" was renamed to "x"
-- @blocked retyped column "id" went from integer to bigint
-- @blocked relaxed column "v" may now be NULL
-- @blocked rekeyed another key
-- @blocked widened another key
-- @blocked restored its replica identity was not its key
-- @blocked recomputed column "g" was altered
-- @blocked misquoted an enum label was renamed
-- @blocked relabelled an enum label was renamed
UPDATE bystander SET v = 11;
UPDATE rewritten SET w = 0;
-- @equal bystander
-- @kept added dropped readded renamed retyped rewritten relaxed rekeyed widened restored relabelled

-- @stop
-- @start
-- @blocked rewritten berglift reload public.rewritten
-- @reload --all
-- @equal
UPDATE added SET x = x + 1;
UPDATE retyped SET v = 'text';
UPDATE rekeyed SET id = 2;
-- @equal added retyped rekeyed
