"""What a silence tells a person who finds it in Alertmanager: who made it, why, and where to take it back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sa

from checkrein.auth.sign_ins import SignIns
from checkrein.changes.change import where_to_see
from checkrein.changes.tables import changes
from checkrein.journal.records import Json
from checkrein.redaction import mask
from checkrein.store.engine import Store
from checkrein.targets.alerting.monitoring.delivery import MUTES
from checkrein.targets.alerting.tables import settings
from checkrein.text import shortened

_BATCH = 500
_LONGEST_QUOTE = 1000

_IDS: sa.BindParameter[list[str]] = sa.bindparam("ids", expanding=True)
_EDITORS = sa.select(settings.c.id, settings.c.editors).where(settings.c.kind == MUTES, settings.c.id.in_(_IDS))
_LATEST = sa.select(changes.c.subject, changes.c.id, changes.c.agent, changes.c.evidence).where(
    changes.c.id.in_(
        sa.select(sa.func.max(changes.c.id))
        .where(changes.c.subject.in_(_IDS), changes.c.undone_by.is_(None))
        .group_by(changes.c.subject)
        .correlate(None)
    )
)


@dataclass(frozen=True, slots=True)
class Comment:
    author: str
    text: str


def comments_on(store: Store, mutes: Mapping[str, Json], server_url: str | None) -> dict[str, Comment]:
    if not mutes:
        return {}
    server_url = server_url or SignIns(store).noted_address()
    ids = list(mutes)
    editors: dict[str, Json] = {}
    latest: dict[str, Any] = {}
    with store.read() as transaction:
        for start in range(0, len(ids), _BATCH):
            batch = {"ids": ids[start : start + _BATCH]}
            editors |= {row.id: msgspec.json.decode(row.editors) for row in transaction.execute(_EDITORS, batch)}
            latest |= {row.subject: row for row in transaction.execute(_LATEST, batch)}
    comments = {}
    for id_, mute in mutes.items():
        lines = [f"Reason: {_quote(mute['reason'])}"] if mute["reason"] else []
        if change := latest.get(id_):
            where = where_to_see(change.id, server_url)
            lines += [f"Evidence from {change.agent}: {_quote(change.evidence)}", f"See or undo it: {where}"]
        elif server_url:
            lines.append(f"See it: {server_url}/settings/mutes")
        lines.append("Expiring this silence disables its mute.")
        authors = ", ".join(dict.fromkeys(editors.get(id_, {}).values()))
        comments[id_] = Comment(f"{authors} via Checkrein", "\n".join(lines))
    return comments


def _quote(text: str) -> str:
    """On one line, so that it can't pass for another."""
    return shortened(" ".join(mask(text).split()), _LONGEST_QUOTE)
