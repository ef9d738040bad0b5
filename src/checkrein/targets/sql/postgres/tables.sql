-- For each listed name, all that is needed of its table, as JSON.
SELECT listed.name, json_build_object(
    'oid', c.oid::int8, 'sql_name', format('%%I.%%I', nspname, relname), 'schema', nspname, 'kind', relkind,
    'is_partition', relispartition, 'name', relname, 'row_security', relrowsecurity,
    'beside_store', EXISTS (SELECT FROM pg_class WHERE relnamespace = c.relnamespace AND relname = %(marker)s),
    'has_other_rules', relhasrules
        OR EXISTS (SELECT FROM pg_constraint WHERE c.oid IN (conrelid, confrelid) AND NOT convalidated),
    'triggers', (
        SELECT json_agg(json_build_array(pg_get_triggerdef(t.oid), prosrc) ORDER BY tgname)
        FROM pg_trigger AS t JOIN pg_proc ON pg_proc.oid = tgfoid
        WHERE tgrelid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))
            AND NOT tgisinternal AND tgparentid = 0 AND tgenabled IN ('O', 'A')
            AND tgname NOT IN ('checkrein_write', 'checkrein_delete')
    ),
    'columns', (
        SELECT json_agg(json_build_object(
            'name', attname, 'type', format_type(atttypid, atttypmod), 'cast', format_type(atttypid, -1),
            'type_oid', coalesce(nullif(typbasetype, 0), atttypid)::int8, 'nullable', NOT attnotnull,
            'default', pg_get_expr(adbin, adrelid), 'generated', attgenerated, 'identity', attidentity,
            'readable', has_column_privilege(c.oid, attnum, 'SELECT'), 'comment', col_description(c.oid, attnum),
            'labels', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = atttypid),
            'sources', CASE WHEN attgenerated <> '' THEN (
                SELECT json_agg(source.attname) FROM pg_depend
                JOIN pg_attribute AS source ON (source.attrelid, source.attnum) = (refobjid, refobjsubid)
                WHERE refobjid = c.oid AND (objid = d.oid OR (objid, objsubid) = (c.oid, a.attnum))
            ) END
        ) ORDER BY attnum)
        FROM pg_attribute AS a JOIN pg_type ON pg_type.oid = atttypid
        LEFT JOIN pg_attrdef AS d ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    ),
    'uniques', (
        SELECT json_agg((
            SELECT json_agg(attname ORDER BY place) FROM unnest(indkey) WITH ORDINALITY AS k (number, place)
            JOIN pg_attribute ON (attrelid, attnum) = (c.oid, number) WHERE place <= indnkeyatts
        ) ORDER BY NOT indisprimary, indexrelid)
        FROM pg_index WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
    ),
    'constraints', (
        SELECT json_agg(json_build_object(
            'kind', contype, 'text', pg_get_constraintdef(oid), 'parent', confrelid::int8,
            'parent_name', confrelid::regclass::text, 'on_delete', confdeltype, 'on_update', confupdtype,
            'columns', (SELECT json_agg(attname ORDER BY array_position(conkey, attnum)) FROM pg_attribute
                        WHERE attrelid = conrelid AND attnum = ANY (conkey)),
            'references', (SELECT json_agg(attname ORDER BY array_position(confkey, attnum)) FROM pg_attribute
                           WHERE attrelid = confrelid AND attnum = ANY (confkey))
        ) ORDER BY conname)
        FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('f', 'c', 'u', 'x') AND conparentid = 0
    ),
    'leaves', (
        SELECT json_agg(json_build_object(
            'oid', leaf::int8, 'sql_name', leaf::regclass::text,
            'names', (SELECT json_agg(attname ORDER BY attnum) FROM pg_attribute
                      WHERE attrelid = leaf AND attnum > 0 AND NOT attisdropped),
            'triggers', (SELECT count(*) FROM pg_trigger
                         WHERE tgrelid = leaf AND tgname LIKE 'checkrein%%' AND tgenabled IN ('O', 'A'))
        ))
        FROM (SELECT relid::oid FROM pg_partition_tree(c.oid) WHERE isleaf
              UNION SELECT c.oid WHERE relkind = 'r') AS leaves (leaf)
    )
)
FROM unnest(%(names)s::text[]) AS listed (name)
JOIN pg_class AS c ON relname IN (listed.name, substr(listed.name, strpos(listed.name, '.') + 1))
JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
    AND (listed.name = nspname || '.' || relname OR (listed.name = relname AND nspname = 'public'))
