"""Whether the hooks are in place, whether calls really arrive, and what the store holds."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from checkrein.app.installation import Installation
from checkrein.errors import BadInput, CheckreinError
from checkrein.hooks.accepted_config import AcceptedConfig
from checkrein.hooks.clients import CLIENTS, Client
from checkrein.hooks.installing import installed_setup
from checkrein.hooks.resident.control import ask_status
from checkrein.hooks.setups import Setup
from checkrein.journal.records import Json
from checkrein.times import format_time
from checkrein.workspaces.roots import workspace_root


def project_here() -> Path:
    """The project around here that hooks were installed for, or else the one that they would be."""
    here = Path.cwd().resolve()
    root, known = workspace_root(here), filter(None, (setup.project_around(here) for setup in Setup.all()))
    return root if (root / ".git").exists() and root == here else max(known, default=root)


def setups_here() -> list[Setup]:
    project = _project_if_any()
    return list(dict.fromkeys(filter(None, (_installed(client, project)[1] for client in CLIENTS.values()))))


def status() -> Json:
    project, clients = _project_if_any(), []
    for client in CLIENTS.values():
        file, setup = _installed(client, project)
        found = {"client": client.name, "installed": bool(setup), "settings": file and str(file)}
        clients.append(found | {"last_call_at": setup and _last_call(setup, client, project)})
    stores = [_store_status(setup) for setup in setups_here()]
    return {"workspace": project and str(project), "clients": clients, "stores": stores}


def _project_if_any() -> Path | None:
    with suppress(BadInput):
        return project_here()
    return None


def _installed(client: Client, project: Path | None) -> tuple[Path | None, Setup | None]:
    files = (client.settings_file(scope) for scope in (project, None))
    return next(((file, setup) for file in files if (setup := installed_setup(file))), (None, None))


def _last_call(setup: Setup, client: Client, project: Path | None) -> str | None:
    with suppress(OSError):
        touched = setup.arrival_mark(client.name, project).stat().st_mtime
        return format_time(datetime.fromtimestamp(int(touched), UTC))
    return None


def _store_status(setup: Setup) -> Json:
    found: Json = {"store": None, "content": None, "resident": None}
    try:
        with Installation(setup.locations(), create=False) as installation:
            installation.check_key()
            usage = installation.content.usage()
            found["store"] = installation.store.location
            found["content"] = {"bytes": usage.bytes, "changes": usage.changes, "workspaces": usage.snapshots}
        found["resident"] = json.loads(ask_status(setup) or "null")
        return found | {"problem": AcceptedConfig(setup).problem()}
    except TimeoutError:
        return found | {"problem": "The resident process doesn't answer. Run: checkrein hooks stop"}
    except CheckreinError as error:
        return found | {"problem": error.message}
