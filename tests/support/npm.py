"""The reference MCP servers and the conformance suite, which `make test` installs if it finds npm."""

from pathlib import Path

import pytest

BIN = Path(__file__).parents[2] / "node_modules" / ".bin"


def program(name):
    if not (BIN / name).exists():
        pytest.skip(f"{name} isn't installed. It needs Node.js 20 and npm.")
    return str(BIN / name)
