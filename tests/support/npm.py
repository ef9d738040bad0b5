"""The reference MCP servers and the conformance suite, which `make test-all` installs if it finds npm."""

from pathlib import Path

import pytest

BIN = Path(__file__).parents[2] / "node_modules" / ".bin"
ALONE = Path(__file__).parents[2] / ".tools" / "mcp"


def program(name):
    if not (BIN / name).exists():
        pytest.skip(f"{name} isn't installed. It needs Node.js 20 and npm.")
    return str(BIN / name)


def installed_alone(folder, name):
    """Beside other packages, an npm server can get other libraries, and then words its schemas differently."""
    found = [*(ALONE / folder).glob(f"node_modules/.bin/{name}"), *(ALONE / folder).glob(f"bin/{name}")]
    if not found:
        pytest.skip(f"{name} isn't installed in {ALONE / folder}. It needs Node.js 20 and npm.")
    return str(found[0])


def script(path):
    if not (found := BIN.parent / path).exists():
        pytest.skip(f"{path} isn't installed. It needs Node.js 20 and npm.")
    return found
