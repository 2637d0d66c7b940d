-- A table of the common column types, and random changes to it. setseed makes them repeatable.

CREATE TYPE standing AS ENUM ('new', 'active', 'retired');

CREATE TABLE customers (
  id bigint PRIMARY KEY,
  rank smallint, visits integer, points bigint,
  balance numeric(8, 2), weight numeric, rating real, ratio double precision,
  active boolean, name text, code varchar(40), token uuid, standing standing,
  born date, opens time, seen timestamp, created timestamptz, term interval,
  attributes jsonb, tags text[], scores integer[], prices numeric(6, 2)[],
  -- These are sometimes large enough for PostgreSQL to keep them outside the row, in its TOAST table.
  story text, history jsonb, notes text[], readings bigint[], photo bytea
);

CREATE FUNCTION one_of(VARIADIC choices anycompatiblearray) RETURNS anycompatible
  LANGUAGE sql AS 'SELECT choices[random(1, cardinality(choices))]';

CREATE FUNCTION word() RETURNS text RETURN md5(random()::text);

CREATE FUNCTION words(count integer) RETURNS text[] RETURN ARRAY(SELECT word() FROM generate_series(1, count));

CREATE FUNCTION small_or_large() RETURNS integer RETURN one_of(1, 160);

CREATE FUNCTION moment() RETURNS timestamp
  RETURN timestamp '1950-01-01' + make_interval(days => random(0, 40000), secs => random(0, 86399.999999));

-- Returns a value for a column, as text. A few go by their name, and the rest by their type.
CREATE FUNCTION random_value(name text, type text) RETURNS text RETURN CASE
  WHEN random() < 0.1 THEN NULL
  WHEN name = 'code' THEN one_of(moment()::date::text, moment()::date::text, 'A-' || word(), '007')
  WHEN name = 'story' THEN array_to_string(words(small_or_large()), ' ')
  WHEN name = 'history' THEN jsonb_build_object('steps', words(small_or_large()), 'last', word())::text
  WHEN name = 'notes' THEN words(small_or_large())::text
  WHEN name = 'readings' THEN ARRAY(SELECT random(0, 9000000000000000000) FROM generate_series(1, 2 * small_or_large()))::text
  ELSE CASE type
    WHEN 'smallint' THEN random(-32768, 32767)::text
    WHEN 'integer' THEN random(-2147483648, 2147483647)::text
    -- The second kind are neighbours that a double cannot tell apart.
    WHEN 'bigint' THEN one_of(random(-9, 9), 4611686018427387904 + random(0, 99), random(-9000000000000000000, 0))::text
    WHEN 'numeric(8,2)' THEN one_of(random(0, 9), random(-999999.99, 999999.99))::text
    WHEN 'numeric(14,4)' THEN random(-9999999999.9999, 9999999999.9999)::text
    WHEN 'numeric' THEN one_of(random(0, 999), random(-9.999, 9.999), random(0, 0.999999999999999999999999))::text
    WHEN 'real' THEN one_of(random(0, 5), random() * 5)::real::text
    WHEN 'double precision' THEN one_of(random(0, 5), random() * 10 ^ random(-12, 12))::text
    WHEN 'boolean' THEN (random() < 0.5)::text
    WHEN 'text' THEN one_of('', 'Zoë 山田 🙂', e'a "quote", a \\ and a\nline', '{"not": "an object"}', '12.50', word())
    WHEN 'uuid' THEN word()
    WHEN 'standing' THEN one_of('new', 'active', 'retired')
    WHEN 'date' THEN moment()::text
    WHEN 'time without time zone' THEN moment()::time::text
    WHEN 'timestamp without time zone' THEN moment()::text
    WHEN 'timestamp with time zone' THEN moment() || one_of('+00', '+05:30', '-08')
    -- Debezium has its own length for a month, and may cut a microsecond off a fraction that is not binary.
    WHEN 'interval' THEN make_interval(years => random(0, 3), days => random(-30, 30), secs => random(0, 86399) + one_of(0, 0.25))::text
    WHEN 'jsonb' THEN jsonb_strip_nulls(jsonb_build_object(
      'size', one_of(NULL, random(1, 50), random(0.01, 49.99)),
      'colour', one_of(NULL, 'red', 'blue'),
      'box', one_of(NULL, '{"width": 2}', '{"depth": 0.5}'::jsonb)))::text
    WHEN 'text[]' THEN one_of('{}', '{sale,NULL,"two words"}', words(2)::text)
    WHEN 'integer[]' THEN ARRAY[random(0, 99), random(0, 99)]::text
    WHEN 'numeric(6,2)[]' THEN ARRAY[random(0, 99), random(0, 99.99)]::text
    WHEN 'bytea' THEN '\x' || array_to_string(words(small_or_large()), '')
  END
END;

CREATE VIEW columns AS
  SELECT attname::text AS name, format_type(atttypid, atttypmod) AS type FROM pg_attribute
  WHERE attrelid = 'customers'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum;

-- The values that are in the TOAST table now. Each is random, so its digest tells it from any other.
CREATE VIEW toasted AS
  SELECT id, large.name, md5(value) AS digest FROM customers, LATERAL (VALUES
    ('story', pg_column_toast_chunk_id(story), story),
    ('history', pg_column_toast_chunk_id(history), history::text),
    ('notes', pg_column_toast_chunk_id(notes), notes::text),
    ('readings', pg_column_toast_chunk_id(readings), readings::text),
    ('photo', pg_column_toast_chunk_id(photo), photo::text)) AS large (name, chunk, value)
  WHERE chunk IS NOT NULL;

-- The values that a change of key has carried along. No event has them under the new key.
-- The table is unlogged so that Debezium does not see it.
CREATE UNLOGGED TABLE moved (name text, digest text);

-- Inserts a row under one of few keys, so that keys come back, or else changes or deletes the one that has it.
CREATE PROCEDURE change(count integer) LANGUAGE plpgsql AS $$
DECLARE
  key bigint;
  other bigint;
  dice float;
BEGIN
  FOR i IN 1..count LOOP
    key := one_of(0, 9007199254740992) + random(1, 50);
    other := one_of(0, 9007199254740992) + random(1, 50);
    dice := random();
    IF NOT EXISTS (SELECT FROM customers WHERE id = key) THEN
      EXECUTE (SELECT format('INSERT INTO customers (id, %s) VALUES (%s, %s)',
          string_agg(name, ', '), key, string_agg(quote_nullable(random_value(name, type)), ', '))
        FROM columns WHERE name <> 'id');
    ELSIF dice < 0.1 THEN
      DELETE FROM customers WHERE id = key;
    ELSIF dice < 0.4 AND NOT EXISTS (SELECT FROM customers WHERE id = other) THEN
      INSERT INTO moved SELECT name, digest FROM toasted WHERE id = key;
      UPDATE customers SET id = other WHERE id = key;
    ELSE
      EXECUTE (SELECT format('UPDATE customers SET %s WHERE id = %s',
          string_agg(format('%I = %L', name, random_value(name, type)), ', '), key)
        FROM (SELECT * FROM columns WHERE name <> 'id' ORDER BY random() LIMIT 4) AS some_columns);
    END IF;
    IF random() < 0.3 THEN
      COMMIT;
    END IF;
  END LOOP;
END $$;
