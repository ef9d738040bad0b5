"""Connects to one upstream, and says how each of its tools would be treated."""

from pathlib import Path

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.coverage import Coverage, schema_digest
from checkrein.targets.upstream.hub import Hub
from checkrein.targets.upstream.target import prefix_of


def inspect_upstream(name: str, config: UpstreamConfig, folder: Path) -> Json:
    async def connect() -> tuple[Json, dict[str, Json]]:
        link = hub.link(name)
        try:
            await link.ready()
        except Unavailable as error:
            raise Unavailable("\n  ".join([error.message, *link.health()["stderr"]])) from None
        return link.health(), link.tools

    hub = Hub(folder)
    hub.configure({name: config})
    try:
        health, tools = hub.submit(connect()).result()
    finally:
        hub.close()
    coverage, recipe = Coverage(config, tools), config.recipes
    return {
        "upstream": name,
        "protocol": health["protocol"],
        "tools": [
            {
                "name": prefix_of(name, config) + tool,
                "tool": tool,
                "treatment": coverage.treatment(tool).verdict,
                "reason": coverage.treatment(tool).reason,
                "schema": schema_digest(tools[tool]),
            }
            for tool in tools
        ],
        "missing": sorted({*recipe.reads, *recipe.tools} - tools.keys()),
    }
