"""One server as a client describes it, with what the client's other settings turn off."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.targets.upstream.importing.client_file import ClientFile, read_json, table_at


def _named(*names: str, **settings: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **settings)


class ClientServer(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    type: str | None = None
    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, str | bool | None] = Field(default_factory=dict)
    cwd: str | None = None
    url: str | None = _named("httpUrl", "url", default=None)
    headers: dict[str, str] = _named("headers", "http_headers", default_factory=dict)
    disabled: bool = False
    enabled: bool = True
    include_tools: list[str] | None = _named("includeTools", "enabled_tools", default=None)
    exclude_tools: list[str] = _named("excludeTools", "disabled_tools", default_factory=list)
    # Codex doesn't fill variables in. It names them in these.
    env_vars: list[str] = Field(default_factory=list)
    env_http_headers: dict[str, str] = Field(default_factory=dict)
    bearer_token_env_var: str | None = None
    tool_timeout_sec: float | None = None


class TurnedOff:
    """Behind Checkrein a tool has another name, so the client's own rules about it would no longer hold."""

    def __init__(self, file: ClientFile) -> None:
        self._gemini = table_at(file.document, "mcp") if file.client == "gemini" else {}
        self._claude = list(_claude_settings(file))

    def apply_to(self, server: ClientServer, name: str) -> None:
        denied = [rule for one in self._claude for rule in _texts(table_at(one, "permissions"), "deny")]
        lists = [_texts(one, key) for one in self._claude for key in ("disabledMcpjsonServers", "disabledMcpServers")]
        allowed = _texts(self._gemini, "allowed") or [name]
        server.disabled |= (
            not server.enabled
            or name not in allowed
            or any(name in names for names in [*lists, _texts(self._gemini, "excluded")])
            or not {f"mcp__{name}", f"mcp__{name}__*"}.isdisjoint(denied)
        )
        server.exclude_tools += [
            rule.removeprefix(f"mcp__{name}__") for rule in denied if rule.startswith(f"mcp__{name}__")
        ]


def _claude_settings(file: ClientFile) -> Iterator[Json]:
    project = file.project or Path.cwd()
    yield table_at(file.document, "projects", str(project))
    if file.path.name not in (".mcp.json", ".claude.json"):
        return
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    yield table_at(_if_there(Path(moved or Path.home()) / ".claude.json"), "projects", str(project))
    yield table_at(_if_there(Path(moved or Path.home() / ".claude") / "settings.json"))
    yield from (table_at(_if_there(project / ".claude" / name)) for name in ("settings.json", "settings.local.json"))


def _if_there(path: Path) -> Any:
    try:
        return read_json(path) if path.is_file() and path.stat().st_size else None
    except BadInput as error:
        raise BadInput(f"{path} may disable some of its servers, but {error.message}") from None


def _texts(table: Json, key: str) -> list[str]:
    return [item for item in table[key] if isinstance(item, str)] if isinstance(table.get(key), list) else []
