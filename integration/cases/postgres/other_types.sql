-- Every other type is the server's text. These have no binary decoder.
CREATE EXTENSION hstore;
CREATE EXTENSION citext;
CREATE TYPE pair AS (a int, at timestamptz);
CREATE DOMAIN row_of_ints AS int[];
CREATE TABLE others (
  id int PRIMARY KEY, bits varbit, cash money, doc xml, mac macaddr, spot point, boxes box[], span tstzrange,
  spans int4multirange, words tsvector, lsn pg_lsn, class regclass, letter "char", vector int2vector, path jsonpath,
  map hstore, folded citext, pair pair, pairs pair[], nested row_of_ints[]);

-- @values snapshot text
INSERT INTO others VALUES (
  1, '0101', -1234.5, 'a <b/>', '08:00:2b:01:02:03', '(1e23,-0)', '{(1,2),(0,0);NULL}', '[2024-01-01 00:00+02,infinity)',
  '{[1,3),[5,7)}', 'a:1 b', '1/A', 'others', 'x', '1 2', '$.a[*]',
  'k=>"v w"', 'MiXed', (1, '2024-01-01 00:00+02'), ARRAY[(NULL, NULL)::pair, NULL], '{"{1,2}","{3}"}');
INSERT INTO others (id, pair) VALUES (2, (NULL, NULL)), (3, NULL);

-- @rows others id span class pair boxes
-- | 1 | ["2023-12-31 22:00:00+00",infinity) | public.others | (1,"2023-12-31 22:00:00+00") | ["(1,2),(0,0)",null]
-- | 2 | NULL | NULL | (,) | NULL
-- | 3 | NULL | NULL | NULL | NULL
