BEGIN;

CREATE TABLE regions (
    id   integer PRIMARY KEY,
    name text NOT NULL UNIQUE
);

INSERT INTO regions VALUES (1, 'Europe'), (2, 'Americas');

ALTER TABLE orders ADD COLUMN region_id integer NOT NULL REFERENCES regions;

CREATE INDEX orders_by_region ON orders (region_id);

COMMIT;
