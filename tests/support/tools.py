"""The programs that `make test-all` takes from conda-forge."""

import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def tool(name):
    found = shutil.which(name, path=ROOT / ".tools" / "bin") or shutil.which(name)
    return found or pytest.skip(f"{name} isn't installed (make test-all takes it from conda-forge, with micromamba)")
