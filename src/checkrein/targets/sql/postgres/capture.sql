CREATE SCHEMA IF NOT EXISTS checkrein;

-- What detach must run. A statement names its relation as it was called then, and the regclass follows any renaming.
CREATE TABLE IF NOT EXISTS checkrein.reversals (
    statement text PRIMARY KEY, stage integer NOT NULL, relation_name text, relation regclass
);

-- One row for each transaction of the gate's that committed.
CREATE TABLE IF NOT EXISTS checkrein.receipts (id text PRIMARY KEY, xid xid8 NOT NULL);

-- Rows pass through here inside one transaction, and are taken out before it commits.
CREATE UNLOGGED TABLE IF NOT EXISTS checkrein.captured (xid xid8, relation oid, old_row text, new_row text);

-- An agent's statement runs under the same login as the gate. So the gate begins each transaction with a random key,
-- which the other functions ask for, and which can't be set once the transaction has written anything.
CREATE OR REPLACE FUNCTION checkrein.open(key text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $function$
DECLARE
    receipt text := encode(sha256(convert_to(key, 'UTF8')), 'hex');
BEGIN
    IF session_user <> {writer} OR NOT current_setting('track_counts')::boolean
        OR pg_current_xact_id_if_assigned() IS NOT NULL THEN
        RAISE insufficient_privilege USING MESSAGE = 'only the gate''s login may open a transaction, once, with track_counts on';
    END IF;
    INSERT INTO checkrein.receipts VALUES (receipt, pg_current_xact_id());
    RETURN concat_ws(' ', (SELECT xid FROM checkrein.receipts WHERE id = 'attachment'), receipt, pg_current_xact_id());
END
$function$;

CREATE OR REPLACE FUNCTION checkrein.require_key(key text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $function$
BEGIN
    PERFORM FROM checkrein.receipts
    WHERE id = encode(sha256(convert_to(key, 'UTF8')), 'hex') AND xid = pg_current_xact_id();
    IF NOT FOUND THEN
        RAISE insufficient_privilege USING MESSAGE = 'only the gate may call this';
    END IF;
END
$function$;

-- A row's text is exact under these settings. to_jsonb would lose JSON null, negative zero and array bounds.
CREATE OR REPLACE FUNCTION checkrein.capture() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp {pinned} AS $function$
BEGIN
    INSERT INTO checkrein.captured VALUES (pg_current_xact_id(), TG_RELID, OLD::text, NEW::text);
    RETURN NULL;
END
$function$;

CREATE OR REPLACE FUNCTION checkrein.take(key text) RETURNS TABLE (relation oid, old_row text, new_row text)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $function$
    SELECT checkrein.require_key(key);
    DELETE FROM checkrein.captured WHERE xid = pg_current_xact_id() RETURNING relation, old_row, new_row;
$function$;

-- Whole rows of an attached table, secret columns too. `keys` has one JSON array of values for each key column.
CREATE OR REPLACE FUNCTION checkrein.read(key text, relation oid, columns text[], keys json, locking boolean)
RETURNS SETOF text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp {pinned} AS $function$
BEGIN
    PERFORM checkrein.require_key(key);
    RETURN QUERY EXECUTE (
        SELECT format(
            'SELECT (t.*)::text FROM ROWS FROM (%s) AS k (%s) JOIN %s %s AS t ON %s %s',
            string_agg(format('json_array_elements_text($1 -> %s)', place - 1), ', ' ORDER BY place),
            string_agg('k' || place, ', ' ORDER BY place),
            CASE WHEN relkind = 'r' THEN 'ONLY' END,
            relation::regclass,
            string_agg(format('t.%I OPERATOR(%s.=) k.k%s::%s', attname, home, place, format_type(atttypid, -1)), ' AND '),
            CASE WHEN locking THEN 'FOR UPDATE OF t' END
        )
        FROM unnest(columns) WITH ORDINALITY AS wanted (name, place)
        JOIN pg_attribute ON attrelid = relation AND attname = wanted.name
        JOIN pg_class ON pg_class.oid = relation
        -- An extension's type has its = outside the search path. Only a superuser can define an operator class.
        CROSS JOIN coalesce((
            SELECT opcnamespace::regnamespace::text FROM pg_opclass JOIN pg_am ON pg_am.oid = opcmethod
            JOIN pg_type ON pg_type.oid = atttypid
            WHERE amname = 'btree' AND opcdefault AND opcintype IN (atttypid, typbasetype) LIMIT 1
        ), 'pg_catalog') AS home
        WHERE EXISTS (SELECT FROM pg_trigger WHERE tgrelid = relation AND tgfoid = 'checkrein.capture'::regproc)
        GROUP BY relkind
    ) USING keys;
END
$function$;

REVOKE ALL ON FUNCTION checkrein.open, checkrein.require_key, checkrein.capture, checkrein.take, checkrein.read FROM PUBLIC;

-- The triggers of an earlier release called it.
DROP FUNCTION IF EXISTS checkrein.has_room(oid) CASCADE;
