-- What PostgreSQL says that the index must hold and answer. It follows workload.sql.

-- The fields that a document must lack, and their counts.
CREATE VIEW unknowable AS SELECT DISTINCT id, name FROM toasted JOIN moved USING (name, digest);
CREATE VIEW absences AS SELECT jsonb_build_object('field', name, 'rows', count(*)) FROM unknowable GROUP BY name;

-- Returns a value of a document in the form that to_jsonb gives its column. Only types that have
-- several right spellings are read back; the others must be equal as JSON.
CREATE FUNCTION respelled(value jsonb, type text) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
  IF jsonb_typeof(value) = 'string' AND type = 'bytea' THEN
    RETURN to_jsonb(decode(value #>> '{}', 'base64'));
  ELSIF jsonb_typeof(value) = 'string' AND type LIKE 'time%' OR jsonb_typeof(value) = 'number' AND type IN ('real', 'double precision') THEN
    EXECUTE format('SELECT to_jsonb(%L::%s)', value #>> '{}', type) INTO value;
  END IF;
  RETURN value;
EXCEPTION WHEN data_exception THEN
  RETURN value;
END $$;

CREATE FUNCTION cells() RETURNS TABLE (id bigint, name text, value jsonb) LANGUAGE sql AS $$
  SELECT id, key, value FROM customers,
    jsonb_each(to_jsonb(customers) || jsonb_build_object('term', extract(epoch FROM term) * 1000000))
  WHERE (id, key) NOT IN (SELECT * FROM unknowable)
$$;

-- Compares an array of documents' sources with the table, and describes each field that differs.
CREATE FUNCTION differences(documents jsonb) RETURNS SETOF text LANGUAGE sql AS $$
  SELECT format('row %s, %s: the table has %s, and the index %s', id, name,
    coalesce(left(cells.value::text, 80), 'nothing'), coalesce(left(stored.value::text, 80), 'nothing'))
  FROM cells() FULL JOIN (
    SELECT (source ->> 'id')::bigint AS id, key AS name, respelled(field.value, type) AS value
    FROM jsonb_array_elements(documents) AS source, jsonb_each(source) AS field LEFT JOIN columns ON name = key
  ) AS stored USING (id, name)
  WHERE cells.value IS DISTINCT FROM stored.value ORDER BY id, name
$$;

-- Gives ranges on a field, each with the ids that it must find. expression is the field in SQL,
-- and its values are the bounds, written as bound says.
CREATE FUNCTION ranges(field text, expression text, bound text DEFAULT 'value') RETURNS SETOF jsonb LANGUAGE plpgsql AS $$
BEGIN
  RETURN QUERY EXECUTE format($query$
    WITH cell AS (SELECT id, %2$s AS value FROM customers),
      bounds AS (SELECT value AS edge, to_jsonb(%3$s) AS written FROM cell WHERE value IS NOT NULL ORDER BY md5(id::text) LIMIT 4)
    SELECT jsonb_build_object(
      'query', jsonb_build_object('range', jsonb_build_object(%1$L, jsonb_build_object(operator, written))),
      'ids', ARRAY(SELECT DISTINCT id FROM cell WHERE CASE operator WHEN 'gt' THEN value > edge ELSE value <= edge END ORDER BY id))
    FROM bounds, unnest('{gt,lte}'::text[]) AS operator
  $query$, field, expression, bound);
END $$;

-- Gives a field's sum, and the sum of its magnitudes, by which a sum of doubles may be judged.
CREATE FUNCTION total(field text, expression text) RETURNS SETOF jsonb LANGUAGE plpgsql AS $$
BEGIN
  RETURN QUERY EXECUTE format($query$
    SELECT jsonb_build_object('field', %L, 'sum', sum(value), 'magnitude', sum(abs(value)))
    FROM (SELECT (%s)::text::numeric AS value FROM customers) AS cell
  $query$, field, expression);
END $$;

CREATE VIEW numbers (field, expression) AS
  SELECT name, name FROM columns WHERE type ~ '^(smallint|integer|bigint|numeric[(),0-9]*|real|double precision)$'
  UNION ALL VALUES ('term', 'extract(epoch FROM term) * 1000000'), ('scores', 'unnest(scores)'), ('prices', 'unnest(prices)'),
    ('attributes.size', $$(attributes -> 'size')::numeric$$), ('attributes.box.depth', $$(attributes #> '{box,depth}')::numeric$$);

CREATE VIEW sums AS SELECT total(field, expression) FROM numbers;

CREATE VIEW searches AS
  SELECT ranges(field, expression) FROM numbers
  UNION ALL SELECT ranges(name, name) FROM columns WHERE type ~ '^(date|timestamp|boolean)'
  UNION ALL SELECT ranges(name || '.keyword', name || '::text') FROM unnest('{code,token,standing}'::text[]) AS name
  UNION ALL SELECT ranges('opens.keyword', 'opens', $$to_char(value, 'HH24:MI:SS.US')$$);
