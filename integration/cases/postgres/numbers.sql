-- No number is rounded, and none that a column cannot hold becomes 0.
CREATE TABLE decimals (id int PRIMARY KEY, a numeric(9,2) NOT NULL, b numeric, c numeric(5,-2), d numeric(60,5));
CREATE TABLE widths (id int PRIMARY KEY, a numeric(18,0), b numeric(19,4), c numeric(38,0), d numeric(38,38), e numeric(2,5), f numeric(39,0));
CREATE TABLE integers (id bigint PRIMARY KEY, s smallint, i integer, j jsonb);
CREATE TABLE floats (id int PRIMARY KEY, r real, d double precision);

-- @values
INSERT INTO decimals VALUES (1, 'NaN', 1e-45, 1200, 1e50), (2, 1, 'Infinity', 0, 0), (3, -9999999.99, 'NaN', 'NaN', NULL);
INSERT INTO widths VALUES
  (1, 1e18 - 1, 1e15 - 0.0001, 1e38 - 1, 1 - 1e-38, 0.00099, 1e39 - 1),
  (2, 1 - 1e18, 0.0001 - 1e15, 1 - 1e38, -1e-38, -0.00001, 0);
INSERT INTO integers VALUES
  (9007199254740992, -32768, -2147483648, '{}'), (9007199254740993, 32767, 2147483647, '{"n":9007199254740993}');
INSERT INTO floats SELECT row_number() OVER (), v::real, v::float8
FROM unnest('{0,-0,NaN,Infinity,-Infinity,7.654321,1e-45,3.4028235e38,NULL}'::text[]) v;

-- @rows decimals id a b c d _unrepresentable
-- | 1 | NULL | 0.000000000000000000000000000000000000000000001 | 1200 | 100000000000000000000000000000000000000000000000000.00000 | {"a":"NaN"}
-- | 2 | 1.00 | Infinity | 0 | 0.00000 | NULL
-- | 3 | -9999999.99 | NaN | NULL | NULL | {"c":"NaN"}
-- @rows integers id j
-- | 9007199254740992 | {}
-- | 9007199254740993 | {"n": 9007199254740993}

-- A value that becomes representable leaves _unrepresentable.
UPDATE decimals SET a = 2, c = 'NaN' WHERE id = 1;
UPDATE decimals SET c = 100 WHERE id = 3;
DELETE FROM integers WHERE id = 9007199254740993;
-- @equal decimals integers
