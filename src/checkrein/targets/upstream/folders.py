"""The folders of this machine that an upstream works in, as far as its configuration shows."""

import ipaddress
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from checkrein.errors import Unavailable
from checkrein.targets.upstream.config import Endpoint, UpstreamConfig
from checkrein.targets.upstream.credentials import filled_in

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
    endpoint = _as_run(endpoint)
    roots = [Path(unquote(uri.removeprefix("file://").removeprefix("localhost"))) for uri in root_uris]
    roots = [root for root in roots if root.is_absolute() and "\0" not in str(root)]
    if is_local(endpoint):
        return [_working_folder(endpoint, folder), *_named_folders(endpoint, folder), *roots]
    return roots if _is_loopback(endpoint.url or "") else None


def exposure_warnings(upstreams: Mapping[str, UpstreamConfig], folder: Path, own_files: Iterable[Path]) -> list[str]:
    """A sentence for each served folder that holds one of `own_files`, or a recipe."""
    recipes = [config.recipes.file for config in upstreams.values() if config.recipes.file]
    protected = dict.fromkeys(file.absolute() for file in [*own_files, *recipes])
    warnings = []
    for name, config in upstreams.items():
        for served in dict.fromkeys(map(_real, _named_folders(_as_run(config), folder))):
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


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _as_run(endpoint: Endpoint) -> Endpoint:
    with suppress(Unavailable):  # With a variable missing, it won't start.
        return filled_in(endpoint)
    return endpoint


def _working_folder(endpoint: Endpoint, folder: Path) -> Path:
    return folder / os.path.expanduser(endpoint.cwd or "")


def _named_folders(endpoint: Endpoint, folder: Path) -> Iterator[Path]:
    """Also within an argument: `--root=/srv`, or a container's `src=/srv,dst=/data`."""
    start = _working_folder(endpoint, folder)
    for argument in (endpoint.command or [])[1:]:
        for part in filter(None, dict.fromkeys([argument, *re.split(r"[=:,\s]", argument)])):
            if os.path.isdir(path := start / os.path.expanduser(part)):  # noqa: PTH112
                yield path


def _is_loopback(url: str) -> bool:
    with suppress(ValueError):
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False
