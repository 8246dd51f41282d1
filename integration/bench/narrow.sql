-- The workload of schema.sql on narrow rows. Its key_of and KEY_TYPE are set first.
DROP TABLE IF EXISTS entries CASCADE;
CREATE TABLE entries (id KEY_TYPE NOT NULL, customer_id bigint NOT NULL, amount numeric(12, 2) NOT NULL, quantity integer NOT NULL, day date NOT NULL);

-- The day has nothing to do with the key.
CREATE FUNCTION new_entry(n bigint, size bigint) RETURNS SETOF entries LANGUAGE sql STABLE AS $$
    SELECT key_of(n, size), n % 1000003, 19.99::numeric(12, 2), (1 + n % 20)::int, date '2025-01-01' + abs(hashint8(n) % 365)
$$;

CREATE OR REPLACE PROCEDURE change_entries(first bigint, last bigint, size bigint) LANGUAGE plpgsql AS $$
DECLARE
    ids KEY_TYPE[];
BEGIN
    FOR n IN first..last LOOP
        ids := ARRAY(SELECT key_of(id, size) FROM unnest(updated_ids(size)) id);
        UPDATE entries SET amount = amount + 1.25, quantity = quantity + 1 WHERE id = ANY (ids);
        INSERT INTO entries SELECT e.* FROM generate_series(size + 20 * n + 1, size + 20 * n + 20) id, new_entry(id, size) e;
        ids := ARRAY(SELECT key_of(id, size) FROM unnest(deleted_ids(n, size)) id);
        DELETE FROM entries WHERE id = ANY (ids);
        COMMIT;
    END LOOP;
END
$$;
