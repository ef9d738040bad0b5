"""A workspace as numbered cells, one file each.

A file keeps no history, so whoever is about to replace one first notes its value in a folder of links. What a shell
command is blamed for can't be told from what others do while it runs, so an agent's call has the workspace to itself.
"""

import asyncio
import fcntl
import os
import random
import time
from collections import defaultdict
from contextlib import asynccontextmanager, contextmanager, suppress
from itertools import groupby
from pathlib import Path

from checkrein.content.holds import release
from tests.faults.upstream import NOTHING
from tests.faults.writes import DAMAGED


def content_of(value):
    return f"{value}\n{random.Random(value).randbytes(500).hex()}\n".encode()


class Files:
    def __init__(self, root, notes):
        self.root, self._notes = Path(root), Path(notes)
        self._trail = self._notes / "trail"

    def create(self):
        for folder in (self.root / "sub", self._trail):
            folder.mkdir(parents=True)
        (self.root / "here").symlink_to(".")
        (self._notes / "turn").touch()
        return self

    def note(self, path):
        """A link can be made when no file may be written."""
        if (path := Path(os.fsdecode(path))).parent == self.root and path.name.isdigit():
            (self._trail / f"{time.monotonic_ns():020}-{path.name}").symlink_to(str(_value_in(path)))
            return True
        return False

    def write(self, values):
        """All of them, or on a full disk none. Returns whether it did."""
        drafts = {cell: self.root.parent / f"draft-{value}" for cell, value in values.items()}
        try:
            for cell, draft in drafts.items():
                draft.write_bytes(content_of(values[cell]))
        except OSError:
            return False
        for cell, draft in drafts.items():
            self.note(self.root / str(cell))
            draft.replace(self.root / str(cell))
        return True

    def edit(self, cell, value):
        with self.persons_turn():
            self.write({cell: value})

    def histories(self):
        seen = defaultdict(lambda: [NOTHING])
        for link in sorted(self._trail.iterdir()):
            seen[int(link.name.partition("-")[2])].append(int(link.readlink().name))
        for cell, values in seen.items():
            values.append(_value_in(self.root / str(cell)))
        return {cell: [value for value, _ in groupby(values)][1:] for cell, values in seen.items()}

    @contextmanager
    def persons_turn(self):
        with (self._notes / "turn").open() as turn:
            fcntl.flock(turn, fcntl.LOCK_SH)
            yield

    @asynccontextmanager
    async def agents_turn(self):
        with (self._notes / "turn").open() as turn:
            while not _take(turn):
                await asyncio.sleep(0.01)
            yield


def litter(content, values):
    """Leaves in the store what later writes will store again, held by nobody, in a pack that is partly in use."""
    writer = content.writer("litter")
    for value in values:
        writer.put(content_of(value))
    kept = writer.put(os.urandom(100))
    writer.commit()
    content.writer("kept").commit([kept])
    with content.store.write() as transaction:
        release(transaction, "litter")


def _take(turn):
    with suppress(BlockingIOError):
        fcntl.flock(turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


def _value_in(path):
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return NOTHING
    first = content.partition(b"\n")[0]
    return int(first) if first.isdigit() and content == content_of(int(first)) else DAMAGED
