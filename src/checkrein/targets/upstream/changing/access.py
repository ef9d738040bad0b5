"""What planning and restoring share: one upstream's connection, recipe, locks and credentials."""

import copy
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Self

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.journal.sealing import masked, to_json
from checkrein.store.engine import Store
from checkrein.targets.upstream.changing.shapes import Shapes, Snapshot
from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.connections.pool import ConnectionPool
from checkrein.targets.upstream.connections.tool_caller import ToolCaller
from checkrein.targets.upstream.recipes.coverage import Coverage
from checkrein.targets.upstream.recipes.expressions import RecipeFault
from checkrein.targets.upstream.recipes.reading import RecordId, RecordReader, key_object
from checkrein.text import shortened


class UpstreamAccess:
    def __init__(self, label: str, config: UpstreamConfig, pool: ConnectionPool, store: Store) -> None:
        self.label, self.config, self.recipe, self._store = label, config, config.recipes, store
        self.target_name, self.prefix = f"upstream:{label}", config.prefix_for(label)
        self.credentials = pool.credentials(config)
        self.shapes = Shapes(label, config)
        self.caller = ToolCaller(pool, label)
        self.shared = self
        """The same upstream over the shared connection, which approvals and undos use."""
        self._coverage = Coverage(config, {})

    def over(self, caller: ToolCaller) -> Self:
        bound = copy.copy(self)
        bound.caller = caller
        return bound

    def coverage(self, tools: Mapping[str, Json] | None = None) -> Coverage:
        tools = self.caller.tools() if tools is None else tools
        coverage = self.shared._coverage
        if coverage.tools is not tools:
            coverage = self.shared._coverage = Coverage(self.config, tools)
        return coverage

    def reader(self) -> RecordReader:
        return RecordReader(self.recipe, self.caller, self.coverage(), is_local=self.shapes.is_local)

    def read_back(self, ids: Iterable[RecordId]) -> Snapshot | None:
        try:
            return self.shapes.snapshot(self.reader().state(ids))
        except (RecipeFault, Unavailable):
            return None

    def locked(self, ids: Iterable[RecordId]) -> AbstractContextManager[None]:
        names = [self.target_name]
        if self.recipe.lock == "key":
            names = []
            for one in ids:
                lock = self.recipe.kinds[one.kind].lock
                names.append(to_json([self.target_name, lock(key=key_object(self.recipe, one)) if lock else one]))
        return self._store.exclusive(names, self.config.timeout_seconds)

    def brief(self, text: object, length: int = 400) -> str:
        """For a message. It is hidden before it is cut, since half a credential wouldn't be recognised."""
        whole = " ".join(masked(self.credentials.hidden(str(text))[:20_000]).split()).rstrip(".")
        return shortened(whole, length)
