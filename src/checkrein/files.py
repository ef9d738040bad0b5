"""Writing and naming the small files that Checkrein keeps outside its store."""

import hashlib
import os
import tempfile
from pathlib import Path


def replace_file(path: Path, content: bytes, mode: int = 0o600) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    with os.fdopen(descriptor, "wb") as file:
        os.fchmod(descriptor, mode)
        file.write(content)
    Path(draft).replace(path)


def tag(text: object) -> str:
    return hashlib.sha256(os.fsencode(str(text))).hexdigest()[:12]
