"""Finds plug-ins by their entry points, and imports each only when it is needed."""

import logging
import threading
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from checkrein.app.plugin import Host, Plugin
from checkrein.errors import BadInput

log = logging.getLogger(__name__)

GROUP = "checkrein.plugins"


@cache
def installed() -> Mapping[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=GROUP)}


def plugin_class(name: str) -> type[Plugin[Any]]:
    point = installed()[name]
    try:
        found = point.load()
    except Exception as error:  # The code is someone else's, and may raise anything.
        raise BadInput(f"The plug-in {name} ({point.value}) failed with {type(error).__name__}: {error}.") from error
    if not (isinstance(found, type) and issubclass(found, Plugin)):
        raise BadInput(f"The plug-in {name} ({point.value}) must be a subclass of checkrein.Plugin.")
    return found


def plugin_classes(first: str = "") -> Iterator[tuple[str, type[Plugin[Any]]]]:
    """All that can be imported. One that is broken matters only to a configuration that names it."""
    for name in sorted(installed(), key=lambda name: name != first):
        try:
            yield name, plugin_class(name)
        except BadInput as error:
            log.warning("%s", error)


class Plugins:
    """One installation's instances."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._making = threading.RLock()
        self.loaded: dict[str, Plugin[Any]] = {}

    def __getitem__(self, name: str) -> Plugin[Any]:
        with self._making:
            if name not in self.loaded:
                self.loaded = self.loaded | {name: plugin_class(name)(name, self._host)}
            return self.loaded[name]

    def all(self) -> list[Plugin[Any]]:
        """For a server, whose configuration may come to name any of them."""
        return [self[name] for name, _ in plugin_classes()]

    def close(self) -> None:
        for plugin in reversed(self.loaded.values()):
            try:
                plugin.close()
            except Exception:
                log.exception("The plug-in %s failed to close.", plugin.name)
