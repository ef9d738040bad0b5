"""Which tables the configuration's names, globs and exclusions stand for."""

from collections.abc import Collection, Iterable
from functools import cache

from checkrein.errors import BadInput
from checkrein.targets.sql.config import DatabaseConfig, is_glob

STORE_MARKER = "checkrein_format"
"""Where there is such a table, a Checkrein store shares the database."""
OWN_TABLE = "is part of a Checkrein store, which agents must never reach"


def listed_names(config: DatabaseConfig, present: Iterable[str] = ()) -> dict[str, bool]:
    """Each table in the configuration's order, and whether only a glob lists it. `present` is what a glob may match."""
    present = sorted(present)
    names: dict[str, bool] = {}
    for entry in config.inclusions:
        if is_glob(entry) and entry not in present:
            names |= {name: names.get(name, True) for name in present if config.matches(entry, name)}
        else:
            names[entry] = False
    names = {name: by_glob for name, by_glob in names.items() if not config.excludes(name)}
    for column in config.secret:
        # Otherwise a misspelling would leave the real column readable.
        if config.table_of(column) not in names:
            raise BadInput(f"secret names {column}, but tables matches no such table. Correct the configuration.")
    return names


@cache
def store_tables() -> Collection[str]:
    import checkrein.app.installation  # noqa: F401 (each package declares its own tables)
    from checkrein.app.plugins import plugin_classes
    from checkrein.store.schema import metadata

    of_plugins = [table.name for _, plugin in plugin_classes() for table in plugin.tables]
    return {STORE_MARKER, *metadata.tables, *of_plugins}
