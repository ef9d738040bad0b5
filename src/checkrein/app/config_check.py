"""What can be said about a configuration without opening the store."""

from functools import partial

from checkrein.app.config import Config
from checkrein.changes.history.notices import open_channel
from checkrein.changes.policy.check import dead_rules, explain
from checkrein.changes.target import Tool
from checkrein.journal.records import Json
from checkrein.targets.alerting.target import alert_tools
from checkrein.targets.forges.tool import review_tool
from checkrein.targets.sql.target import sql_tools
from checkrein.targets.upstream.target import presumed_tool


def config_warnings(config: Config) -> list[str]:
    unusable = [number for number, url in enumerate(config.notify.urls, 1) if not open_channel(url)]
    return [
        *dead_rules(config.build_policy(), partial(_tools_like, config)),
        *(f"Channel {number} of notify.urls isn't a URL that Apprise can send to." for number in unusable),
    ]


def explain_call(config: Config, agent: str, tool: str, arguments: object, records: int, *, undoable: bool) -> Json:
    return explain(
        config.build_policy(), partial(_tools_like, config), agent, tool, arguments, records, undoable=undoable
    )


def _tools_like(config: Config, glob: str) -> list[Tool]:
    presumed = (presumed_tool(name, upstream, glob) for name, upstream in config.upstreams.items())
    own = (tool for target in config.own_targets for tool in target.tools())
    alerting = alert_tools(config.alerting) if config.alerting.enabled else ()
    return [*alerting, *sql_tools(config.databases), review_tool(), *own, *filter(None, presumed)]
