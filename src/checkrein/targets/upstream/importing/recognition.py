"""Finds the shipped profile of a server, and asks a server that has none which of its tools only read."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from checkrein.errors import BadInput, Unavailable
from checkrein.journal.records import Json
from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.connections.pool import ConnectionPool
from checkrein.targets.upstream.folders import is_local, named_folders, working_folder
from checkrein.targets.upstream.recipes.coverage import is_hinted_read
from checkrein.targets.upstream.recipes.format import SHIPPED, Profile, load_recipe
from checkrein.validation import parse
from checkrein.workspaces.roots import checked_root, workspace_root

_ASKING_SECONDS = 30


def shipped_profiles() -> dict[str, Profile]:
    return {name: profile for name in SHIPPED if (profile := load_recipe(name, Path()).profile)}


def profile_of(section: Json, profiles: Mapping[str, Profile]) -> str | None:
    """Of several, the one named first: later words are arguments, such as a folder named after another server."""
    words = section.get("url") or " ".join(section["command"])
    found = {name: match for name, profile in profiles.items() if (match := profile.recognise.search(words))}
    return min(found, key=lambda name: found[name].start(), default=None)


def names_no_folder(section: Json, profile: Profile) -> bool:
    config = parse(UpstreamConfig, section)
    return profile.workspace != "repository" and is_local(config) and len(_own_command(config, profile)) == 1


def _own_command(config: UpstreamConfig, profile: Profile) -> list[str]:
    """Words before the server's name are its runner's, such as the folder of `uv --directory`."""
    command = config.command or []
    return command[next((number for number, word in enumerate(command) if profile.recognise.search(word)), 0) :]


def workspaces_of(section: Json, profile: Profile, note: Callable[[str], None]) -> Iterator[Path]:
    """`note` is given a clause about the server for each folder that can't be one."""
    config = parse(UpstreamConfig, section)
    if not is_local(config):
        note("runs elsewhere, so no workspace can capture its writes")
        return
    folders = list(named_folders(config.model_copy(update={"command": _own_command(config, profile)}), Path.cwd()))
    if profile.workspace == "repository":
        folders = folders or [working_folder(config, Path.cwd())]
    for folder in dict.fromkeys(folders):
        try:
            root = workspace_root(folder) if profile.workspace == "repository" else checked_root(folder)
        except BadInput:
            note(f"works in {folder}, a home or root folder, which can't be a workspace. Fewer writes can be undone")
            continue
        if profile.workspace == "repository" and not (root / ".git").exists():
            note("names no repository. To have its writes undone, set workspace to the one that it is used on")
        else:
            yield root


def read_only_tools(sections: Mapping[str, Json], folder: Path) -> dict[str, list[str] | Unavailable]:
    """What each server says of itself, or why it couldn't be asked. All are started at once."""

    async def ask(name: str) -> list[str] | Unavailable:
        connection = pool.connection(name)
        try:
            async with asyncio.timeout(_ASKING_SECONDS):
                await connection.ready()
        except Unavailable as error:
            return Unavailable(" ".join([error.message, *map(str.strip, connection.health()["stderr"][-3:])]))
        except TimeoutError:
            return Unavailable(f"It didn't start within {_ASKING_SECONDS} seconds.")
        return [tool for tool, described in connection.tools.items() if is_hinted_read(described)]

    pool = ConnectionPool(folder)
    pool.configure({name: parse(UpstreamConfig, section) for name, section in sections.items()})
    try:
        asked = {name: pool.submit(ask(name)) for name in sections}
        return {name: answer.result() for name, answer in asked.items()}
    finally:
        pool.close()
