"""Connects to one upstream, and says how each of its tools would be treated."""

from pathlib import Path

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.connections.pool import ConnectionPool
from checkrein.targets.upstream.oauth.logins import Logins
from checkrein.targets.upstream.recipes.coverage import Coverage, is_hinted_read, with_workspace
from checkrein.targets.upstream.recipes.digests import schema_digest


def inspect_upstream(name: str, config: UpstreamConfig, folder: Path, logins: Logins | None) -> Json:
    async def connect() -> tuple[Json, dict[str, Json]]:
        connection = pool.connection(name)
        try:
            await connection.ready()
        except Unavailable as error:
            raise Unavailable("\n  ".join([error.message, *connection.health()["stderr"]])) from None
        return connection.health(), connection.tools

    pool = ConnectionPool(folder, logins=logins)
    pool.configure({name: config})
    try:
        health, tools = pool.submit(connect()).result()
    finally:
        pool.close()
    coverage, recipe = Coverage(config, tools), config.recipes
    treatments = {tool: with_workspace(config, folder, tool, coverage.treatment(tool)) for tool in tools}
    return {
        "upstream": name,
        "protocol": health["protocol"],
        "tools": [
            {
                "name": config.prefix_for(name) + tool,
                "tool": tool,
                "treatment": treatments[tool].verdict,
                "reason": treatments[tool].reason,
                "says_read_only": is_hinted_read(tools[tool]),
                "schema": schema_digest(tools[tool]),
                "signature": coverage.schema_line(tool),
            }
            for tool in tools
            if config.offers(tool)
        ],
        "missing": sorted({*([] if recipe.reads_by_name else recipe.reads), *recipe.tools} - tools.keys()),
    }
