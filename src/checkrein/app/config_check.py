"""What can be said about a configuration without opening the store."""

from checkrein.app.config import Config
from checkrein.changes.notices import open_channel
from checkrein.changes.policy_check import dead_rules, explain
from checkrein.changes.target import Tool
from checkrein.journal.records import Json
from checkrein.targets.alerting.target import alert_tools
from checkrein.targets.sql.target import sql_tools


def config_warnings(config: Config) -> list[str]:
    unusable = [number for number, url in enumerate(config.notify.urls, 1) if not open_channel(url)]
    return [
        *dead_rules(config.build_policy(), _tools(config)),
        *(f"Channel {number} of notify.urls isn't a URL that Apprise can send to." for number in unusable),
    ]


def explain_call(config: Config, agent: str, tool: str, arguments: object, records: int, *, undoable: bool) -> Json:
    return explain(config.build_policy(), _tools(config), agent, tool, arguments, records, undoable=undoable)


def _tools(config: Config) -> list[Tool]:
    return [*alert_tools(config.alerting), *sql_tools(config.databases)]
