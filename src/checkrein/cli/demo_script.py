"""What happens in the demo: three agents' night on call, through a real MCP client."""

import io
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, redirect_stdout
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import click
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from checkrein.app.installation import Installation
from checkrein.app.locations import Locations
from checkrein.auth.tokens import Principal, Role
from checkrein.cli.main import main
from checkrein.times import format_time

_CONFIG = """
[[policy]]
tool = "delete_*"
decision = "ask"
reason = "Deleting needs a second look"

[agents."*"]
changes_per_hour = 100

[alerting.thresholds.cpu]
default = 80
min = 50
max = 95

[databases.shop]
url = "sqlite:///shop.db"
tables = ["orders"]
"""
_SHOP = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, status TEXT NOT NULL, total_cents INTEGER NOT NULL, placed_on TEXT);
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1204)
INSERT INTO orders
SELECT i, iif(i % 4, 'shipped', 'paid'), 900 + i * 7919 % 20000, date('now', (i / 40 - 31) || ' days') FROM n;
"""


def set_stage(folder: Path) -> Locations:
    (folder / "checkrein.toml").write_text(_CONFIG)
    with closing(sqlite3.connect(folder / "shop.db")) as shop:
        shop.executescript(_SHOP)
    with redirect_stdout(io.StringIO()):
        main(["databases", "attach", "shop", "--config", str(folder / "checkrein.toml")], standalone_mode=False)
    return Locations(f"sqlite:///{folder / 'demo.db'}", folder / "checkrein.toml", folder / "key")


async def play(app: Installation, url: str) -> None:
    async with _agent(app, url, "support-agent", "ticket-4417") as call:
        await call(
            "execute_sql",
            database="shop",
            sql="UPDATE orders SET status = 'cancelled'",
            evidence="The customer asked to cancel order 1187.",
        )

    async with _agent(app, url, "capacity-agent", "tune-thresholds") as call:
        rule = await call(
            "create_custom_alert_rule",
            name="ReplicaLagHigh",
            definition={"expr": "pg_replication_lag_seconds > 30", "for": "5m"},
            evidence="db-2 fell 4 minutes behind twice this week, and nothing alerted.",
        )
        await call(
            "set_alert_threshold_override",
            key="cpu",
            server="batch-1",
            value=92,
            evidence="batch-1 runs at 85 to 90% CPU during every nightly export, and recovers by itself.",
        )
    edit = {"id": rule["custom_rule"]["id"], "description": "Keep: the replica serves the reports."}
    app.current().edits.write(Principal("on-call", "admin"), "update_custom_alert_rule", edit)

    async with _agent(app, url, "triage-agent", "night-shift") as call:
        await call("delete_custom_alert_rule", id=edit["id"], evidence="ReplicaLagHigh has never fired.")
        await call("create_mute_rule", evidence="The alert channel is very noisy tonight.")
        mute = await call(
            "create_mute_rule",
            metric_name="DiskSpaceLow",
            server_name="staging-1",
            expires_at_utc=format_time(datetime.now(UTC).replace(microsecond=0) + timedelta(hours=8)),
            reason="A load test is filling the disk",
            evidence="DiskSpaceLow fired 14 times in an hour on staging-1, where a load test is running.",
        )
        await call(
            "update_mute_rule",
            id=mute["mute_rule"]["id"],
            server_name=None,
            expires_at_utc=None,
            evidence="DiskSpaceLow is now firing on other servers too, so I widened the mute.",
        )
    await _send_alerts(app, url)


def _http_client(app: Installation, name: str, role: Role) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {app.tokens.add(name, role)}"}, trust_env=False, timeout=60
    )


@asynccontextmanager
async def _agent(app: Installation, url: str, name: str, run: str) -> AsyncIterator[Callable[..., Awaitable[Any]]]:
    async with (
        _http_client(app, name, "agent") as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):

        async def call(tool: str, **arguments: Any) -> Any:
            answer = (await client.call_tool(tool, arguments | {"run": run})).structured_content
            click.echo(f"{name:<15} {tool:<29} {answer['status']} {answer.get('code', '')}".rstrip())
            return answer

        yield call


async def _send_alerts(app: Installation, url: str) -> None:
    alerts = [
        {
            "labels": {"alertname": "DiskSpaceLow", "instance": f"db-{number}:9100", "env": "production"},
            "annotations": {"summary": f"The data volume is {88 + number}% full"},
            "startsAt": format_time(datetime.now(UTC)),
        }
        for number in range(1, 8)
    ]
    async with _http_client(app, "alertmanager", "source") as http:
        answer = (await http.post(f"{url}/api/alerts", json={"version": "4", "alerts": alerts})).json()
    click.echo(f"{answer['received']} production alerts arrived, and {answer['muted']} of them were muted.")
