"""Tells a file that has only grown, as a log does, from one that was edited."""

from contextlib import suppress

from checkrein.content.packing import NAME_BYTES, PACK_BYTES, Packer
from checkrein.workspaces.reading import opened


def starts_with(path: bytes, size: int, content: bytes, packer: Packer) -> bool:
    """Whether the file's first `size` bytes are the content of that name."""
    hasher = packer.hasher()
    with suppress(OSError), opened(path) as file:
        while size and (block := file.read(min(size, PACK_BYTES))):
            hasher.update(block)
            size -= len(block)
    return hasher.digest()[:NAME_BYTES] == content
