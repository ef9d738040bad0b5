"""The folders of this machine that an upstream works in, as far as its configuration shows."""

import ipaddress
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote, urlsplit

from checkrein.errors import BadInput, CheckreinError, Unavailable
from checkrein.targets.upstream.config import Endpoint, UpstreamConfig
from checkrein.targets.upstream.credentials import filled_in
from checkrein.variables import expand
from checkrein.workspaces.roots import checked_root

_RUNS_ELSEWHERE = re.compile(r"(?:\S*/)?(?:docker|podman|nerdctl|kubectl|ssh|mcp-remote)(?:@\S+)?")


def is_local(endpoint: Endpoint) -> bool:
    """Whether it is a process that sees the disk as the gate does."""
    words = (word for part in endpoint.command or () for word in part.split())
    return bool(endpoint.command) and not any(
        _RUNS_ELSEWHERE.fullmatch(word) and not os.path.isdir(word)  # noqa: PTH112 (Path raises for a long word)
        for word in words
    )


def path_bases(endpoint: Endpoint, folder: Path, root_uris: Sequence[str]) -> list[Path] | None:
    """Where a relative path may start. None if the upstream's paths aren't this machine's."""
    roots = [Path(unquote(uri.removeprefix("file://").removeprefix("localhost"))) for uri in root_uris]
    roots = [root for root in roots if root.is_absolute() and "\0" not in str(root)]
    if is_local(endpoint):
        return [*_folders(_as_run(endpoint), folder), *roots]
    return roots if _is_loopback(_as_run(endpoint).url or "") else None


def exposure_warnings(upstreams: Mapping[str, UpstreamConfig], folder: Path, own_files: Iterable[Path]) -> list[str]:
    """A sentence for each served folder that holds one of `own_files`, or a recipe."""
    recipes = [config.recipes.file for config in upstreams.values() if config.recipes.file]
    protected = dict.fromkeys(file.absolute() for file in [*own_files, *recipes])
    warnings = []
    for name, config in upstreams.items():
        for served in dict.fromkeys(map(_real, [*named_folders(config, folder), *workspaces(config, folder)])):
            inside = [
                str(one) for one in protected if served in (*_real(one).parents, *_real(one.parent / "x").parents)
            ]
            if inside:
                warnings.append(
                    f"The upstream {name} serves {served}, which holds Checkrein's own {', '.join(inside)}. "
                    "Calls that name such a file are refused, but a tool could reach it without naming it. "
                    "Keep these files outside the folder."
                )
    return warnings


def workspaces(config: UpstreamConfig, folder: Path) -> list[Path]:
    """Without those that can't be one, which `workspace_warnings` names."""
    roots = []
    for text in config.workspace:
        with suppress(CheckreinError):
            roots.append(_workspace(text, folder))
    return roots


def workspace_warnings(name: str, config: UpstreamConfig, folder: Path) -> Iterator[str]:
    for text in config.workspace:
        try:
            _workspace(text, folder)
        except CheckreinError as error:
            yield f"A workspace of the upstream {name} isn't used. {error.message}"
    if config.workspace and not (config.workspace_tools or config.recipes.workspace_tools):
        yield f"The upstream {name} has a workspace, but no workspace_tools that are said to write only there."


def _workspace(text: str, folder: Path) -> Path:
    if not os.path.isdir(path := folder / os.path.expanduser(expand(text))):  # noqa: PTH112
        raise BadInput(f"{path} isn't a folder.")
    return checked_root(path)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _as_run(endpoint: Endpoint) -> Endpoint:
    with suppress(Unavailable):  # With a variable missing, it won't start.
        return filled_in(endpoint)
    return endpoint


def working_folder(endpoint: Endpoint, folder: Path) -> Path:
    return next(_folders(_as_run(endpoint), folder))


def named_folders(endpoint: Endpoint, folder: Path) -> Iterator[Path]:
    """Also within an argument: `--root=/srv`, or a container's `src=/srv,dst=/data`."""
    return islice(_folders(_as_run(endpoint), folder), 1, None)


def _folders(as_run: Endpoint, folder: Path) -> Iterator[Path]:
    """The working folder, and then those that are named."""
    yield (start := folder / os.path.expanduser(as_run.cwd or ""))
    for argument in (as_run.command or [])[1:]:
        for part in filter(None, dict.fromkeys([argument, *re.split(r"[=:,\s]", argument)])):
            if os.path.isdir(path := start / os.path.expanduser(part)):  # noqa: PTH112
                yield path


def _is_loopback(url: str) -> bool:
    with suppress(ValueError):
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False
