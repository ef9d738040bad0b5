"""Files that must outlast a power cut."""

import os
from pathlib import Path


def sync_to_disk(path: Path) -> None:
    """For a folder, that is the names in it."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
