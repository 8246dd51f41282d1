-- Every type that the log can send in binary, alone and in an array.
CREATE TYPE colour AS ENUM ('r', 'g');
CREATE TYPE unused AS ENUM ();
CREATE DOMAIN price AS numeric(6,2);
CREATE DOMAIN net_price AS price;
CREATE DOMAIN prices AS net_price[];
CREATE TABLE scalars (
  id int PRIMARY KEY, yes boolean, small smallint, big bigint NOT NULL DEFAULT 0, single real, twice double precision,
  exact numeric(12,3), wide numeric(39,0), free numeric, day date, local timestamp(3), instant timestamptz, bytes bytea,
  words text, short varchar(9), padded char(4), u uuid, j json, jb jsonb, x colour, clock time, span interval,
  host inet, z net_price);
CREATE TABLE lists (
  id int PRIMARY KEY, yes boolean[], small smallint[], big bigint[], single real[], twice double precision[],
  exact numeric(12,3)[], free numeric[], day date[], local timestamp[], instant timestamptz[], bytes bytea[],
  u uuid[], jb jsonb[], y colour[], z net_price[], zz prices);
CREATE TABLE shapes (id int PRIMARY KEY, v text[]);
CREATE TABLE computed (id int PRIMARY KEY, a int, g int GENERATED ALWAYS AS (a * 3) STORED);

-- @values
INSERT INTO scalars VALUES (
  1, true, 2, 3, 4.5, 6.7, 8.9, 10, 1.10, '2024-02-29', '2024-02-29 01:02:03.456', '2024-02-29 01:02:03.456789+02', '\x00ff',
  E'ñ€数据🙂\n\t"\\', '', 'ab', 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', '{"b": 1,  "b": 2.50}', '{"b":1.0,"a":null}', 'g',
  '01:02:03.5', '1 mon 2 days', '192.0.2.1/24', 1.5);
INSERT INTO scalars (id) VALUES (2);
INSERT INTO lists VALUES (
  1, '{t,NULL,f}', '{1,NULL}', '{9007199254740993}', '{NaN,-0}', '{1e300}', '{1.5,NULL}', '{1.10,NaN}', '{2024-02-29}',
  '{2024-02-29 01:02:03}', '{2024-02-29 01:02:03+02}', ARRAY['\x00', '', NULL]::bytea[],
  '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}', ARRAY['{"a": "x,y"}', 'null']::jsonb[], '{r,g}', '{1.5}', '{2.5,NULL}');
INSERT INTO lists (id, exact, day, instant, small) VALUES (2, '{1,NaN}', '{infinity}', '{-infinity,NULL}', '{{1},{2}}');
INSERT INTO lists (id) VALUES (3);
INSERT INTO shapes VALUES (1, NULL), (2, '{}'), (3, '{NULL,"NULL"}'), (4, '{{a,b},{c,d}}'), (5, '[0:1]={x,y}');
INSERT INTO computed (id, a) VALUES (1, 1);

-- @schema scalars
-- | id int required identifier
-- | yes boolean
-- | small int
-- | big long required
-- | single float
-- | twice double
-- | exact decimal(12,3)
-- | wide string
-- | free string
-- | day date
-- | local timestamp
-- | instant timestamptz
-- | bytes binary
-- | words string
-- | short string
-- | padded string
-- | u string
-- | j string
-- | jb string
-- | x string
-- | clock string
-- | span string
-- | host string
-- | z decimal(6,2)
-- | _source_commit_ts timestamptz
-- | _source_lsn long
-- | _unrepresentable string
-- @rows lists id y z zz
-- | 1 | ["r","g"] | ["1.50"] | ["2.50",null]
-- | 2 | NULL | NULL | NULL
-- | 3 | NULL | NULL | NULL
-- @rows shapes id v _unrepresentable
-- | 1 | NULL | NULL
-- | 2 | [] | NULL
-- | 3 | [null,"NULL"] | NULL
-- | 4 | NULL | {"v":"{{a,b},{c,d}}"}
-- | 5 | NULL | {"v":"[0:1]={x,y}"}
