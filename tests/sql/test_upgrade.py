"""A PostgreSQL database that an earlier release attached."""

from pathlib import Path

import pytest

from tests.support.shops import SCHEMA, SETTINGS, TABLES

ATTACHMENT = Path(__file__).parents[1] / "released/attachment-0001.sql"


@pytest.mark.full
def test_it_works_as_it_is_and_after_another_attach_and_detaches_without_a_trace(direct):
    direct.run(f"REVOKE CONNECT ON DATABASE {direct.name} FROM PUBLIC")
    direct.run(SCHEMA.replace("{id}", direct.generated_key))
    definition, rows = direct.definition(), direct.dump()
    direct.run(ATTACHMENT.read_text().replace("$name", direct.name))
    direct.tables = TABLES
    direct.configure(**SETTINGS, max_rows=10)
    with direct.untouched("too_broad"):
        direct.execute("INSERT INTO customers (name) SELECT 'x' FROM generate_series(1, 100)")
    direct.round_trip("UPDATE orders SET total = 0")
    earlier = direct.execute("DELETE FROM customers WHERE id = 1")

    direct.attach()
    assert direct.rows("SELECT to_regproc('checkrein.has_room')") == [(None,)]
    direct.round_trip("UPDATE orders SET total = 0")
    direct.site.undo(earlier)
    direct.detach()
    assert (direct.definition(), direct.dump()) == (definition, rows)
