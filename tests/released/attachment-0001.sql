-- What the first release's `databases attach --revoke-public` ran on the tests' shop. Never edit it.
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
-- which the other functions ask for, and which can't be set twice on one connection.
CREATE OR REPLACE FUNCTION checkrein.open(key text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $function$
DECLARE
    receipt text := encode(sha256(convert_to(key, 'UTF8')), 'hex');
BEGIN
    IF session_user <> '$name_writer' OR NOT current_setting('track_counts')::boolean
        OR pg_stat_get_xact_tuples_inserted('checkrein.receipts'::regclass) > 0 THEN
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

-- Called as each row is written, where the trigger itself runs only after the last. Outside the gate the setting is
-- missing, so the login can't write by accident.
CREATE OR REPLACE FUNCTION checkrein.has_room(relation oid) RETURNS boolean LANGUAGE plpgsql AS $function$
BEGIN
    IF pg_stat_get_xact_tuples_inserted(relation) + pg_stat_get_xact_tuples_updated(relation)
        + pg_stat_get_xact_tuples_deleted(relation) > current_setting('checkrein.most_writes')::bigint THEN
        RAISE SQLSTATE 'CR001' USING MESSAGE = 'too many rows';
    END IF;
    RETURN true;
END
$function$;

-- A row's text is exact under these settings. to_jsonb would lose JSON null, negative zero and array bounds.
CREATE OR REPLACE FUNCTION checkrein.capture() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp 
SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres' SET extra_float_digits = 3
SET bytea_output = 'hex' SET lc_monetary = 'C' AS $function$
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
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp 
SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres' SET extra_float_digits = 3
SET bytea_output = 'hex' SET lc_monetary = 'C' AS $function$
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

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA checkrein FROM PUBLIC;

-- The triggers' condition names it, so everyone who writes to the tables needs this, though it runs only for the gate.
GRANT EXECUTE ON FUNCTION checkrein.has_room TO PUBLIC;
COMMENT ON SCHEMA checkrein IS 'Row capture for Checkrein''s database shop';
INSERT INTO checkrein.receipts VALUES ('attachment', pg_current_xact_id()) ON CONFLICT DO NOTHING;
CREATE ROLE "$name_writer" LOGIN NOINHERIT PASSWORD 'swordfish';
CREATE ROLE "$name_reader" LOGIN NOINHERIT;
GRANT CONNECT ON DATABASE "$name" TO "$name_writer", "$name_reader";
GRANT USAGE ON SCHEMA checkrein TO "$name_writer";
GRANT SELECT ON checkrein.receipts TO "$name_writer";
GRANT EXECUTE ON FUNCTION checkrein.open, checkrein.take, checkrein.read TO "$name_writer";
REVOKE ALL ON public.customers FROM "$name_writer", "$name_reader";
GRANT SELECT ("id", "name", "email") ON public.customers TO "$name_writer", "$name_reader";
GRANT INSERT, UPDATE, DELETE ON public.customers TO "$name_writer";
CREATE OR REPLACE TRIGGER checkrein_write AFTER INSERT OR UPDATE ON public.customers FOR EACH ROW
WHEN (session_user = '$name_writer' AND checkrein.has_room(NEW.tableoid)) EXECUTE FUNCTION checkrein.capture();
CREATE OR REPLACE TRIGGER checkrein_delete AFTER DELETE ON public.customers FOR EACH ROW
WHEN (session_user = '$name_writer' AND checkrein.has_room(OLD.tableoid)) EXECUTE FUNCTION checkrein.capture();
REVOKE ALL ON public.orders FROM "$name_writer", "$name_reader";
GRANT SELECT ON public.orders TO "$name_writer", "$name_reader";
GRANT INSERT, UPDATE, DELETE ON public.orders TO "$name_writer";
CREATE OR REPLACE TRIGGER checkrein_write AFTER INSERT OR UPDATE ON public.orders FOR EACH ROW
WHEN (session_user = '$name_writer' AND checkrein.has_room(NEW.tableoid)) EXECUTE FUNCTION checkrein.capture();
CREATE OR REPLACE TRIGGER checkrein_delete AFTER DELETE ON public.orders FOR EACH ROW
WHEN (session_user = '$name_writer' AND checkrein.has_room(OLD.tableoid)) EXECUTE FUNCTION checkrein.capture();
REVOKE ALL ON public.items FROM "$name_writer", "$name_reader";
GRANT SELECT ON public.items TO "$name_writer", "$name_reader";
GRANT INSERT, UPDATE, DELETE ON public.items TO "$name_writer";
CREATE OR REPLACE TRIGGER checkrein_write AFTER INSERT OR UPDATE ON public.items FOR EACH ROW
WHEN (session_user = '$name_writer' AND checkrein.has_room(NEW.tableoid)) EXECUTE FUNCTION checkrein.capture();
CREATE OR REPLACE TRIGGER checkrein_delete AFTER DELETE ON public.items FOR EACH ROW
WHEN (session_user = '$name_writer' AND checkrein.has_room(OLD.tableoid)) EXECUTE FUNCTION checkrein.capture();
REVOKE ALL ON public.reviews FROM "$name_writer", "$name_reader";
GRANT SELECT ON public.reviews TO "$name_writer", "$name_reader";
GRANT INSERT, UPDATE, DELETE ON public.reviews TO "$name_writer";
CREATE OR REPLACE TRIGGER checkrein_write AFTER INSERT OR UPDATE ON public.reviews FOR EACH ROW
WHEN (session_user = '$name_writer' AND checkrein.has_room(NEW.tableoid)) EXECUTE FUNCTION checkrein.capture();
CREATE OR REPLACE TRIGGER checkrein_delete AFTER DELETE ON public.reviews FOR EACH ROW
WHEN (session_user = '$name_writer' AND checkrein.has_room(OLD.tableoid)) EXECUTE FUNCTION checkrein.capture();
REVOKE TEMPORARY ON DATABASE $name FROM PUBLIC;
DELETE FROM checkrein.reversals WHERE stage = 1;
INSERT INTO checkrein.reversals VALUES
    ('DROP ROLE "$name_writer"', 2, NULL, NULL),
    ('DROP ROLE "$name_reader"', 2, NULL, NULL),
    ('REVOKE ALL ON DATABASE "$name" FROM "$name_writer", "$name_reader"', 1, NULL, NULL),
    ('REVOKE ALL ON SCHEMA checkrein FROM "$name_writer"', 1, NULL, NULL),
    ('REVOKE ALL ON checkrein.receipts FROM "$name_writer"', 1, NULL, NULL),
    ('REVOKE ALL ON FUNCTION checkrein.open, checkrein.take, checkrein.read FROM "$name_writer"', 1, NULL, NULL),
    ('REVOKE ALL ON public.customers FROM "$name_writer", "$name_reader"', 1, 'public.customers', 'public.customers'),
    ('DROP TRIGGER checkrein_write ON public.customers', 1, 'public.customers', 'public.customers'),
    ('DROP TRIGGER checkrein_delete ON public.customers', 1, 'public.customers', 'public.customers'),
    ('REVOKE ALL ON public.orders FROM "$name_writer", "$name_reader"', 1, 'public.orders', 'public.orders'),
    ('DROP TRIGGER checkrein_write ON public.orders', 1, 'public.orders', 'public.orders'),
    ('DROP TRIGGER checkrein_delete ON public.orders', 1, 'public.orders', 'public.orders'),
    ('REVOKE ALL ON public.items FROM "$name_writer", "$name_reader"', 1, 'public.items', 'public.items'),
    ('DROP TRIGGER checkrein_write ON public.items', 1, 'public.items', 'public.items'),
    ('DROP TRIGGER checkrein_delete ON public.items', 1, 'public.items', 'public.items'),
    ('REVOKE ALL ON public.reviews FROM "$name_writer", "$name_reader"', 1, 'public.reviews', 'public.reviews'),
    ('DROP TRIGGER checkrein_write ON public.reviews', 1, 'public.reviews', 'public.reviews'),
    ('DROP TRIGGER checkrein_delete ON public.reviews', 1, 'public.reviews', 'public.reviews'),
    ('GRANT TEMPORARY ON DATABASE $name TO PUBLIC', 2, NULL, NULL)
ON CONFLICT DO NOTHING;
