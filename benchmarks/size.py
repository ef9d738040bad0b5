"""How much the store grows, beside the baseline's; and what rows cost that only look as if they held a secret."""

import base64
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import product
from pathlib import Path

import anyio
import tomli_w
from mcp import Client, StdioServerParameters, stdio_client

from benchmarks import baseline
from benchmarks.measure import Ratio
from benchmarks.one_change import cost_of

SERVER = Path(__file__).parents[1] / "node_modules" / ".bin" / "mcp-server-filesystem"
ROWS, ROW_BYTES, FILE_BYTES, EDITS = 3000, 2000, 4_000_000, 10
UPDATE = "UPDATE documents SET revision = revision + 1"


def source_code(size: int) -> str:
    """From Python's standard library. Like much real text, it has some lines that are taken for secrets."""
    library = Path(sysconfig.get_path("stdlib"))
    paths = sorted([*library.glob("*.py"), *library.glob("[a-r]*/*.py")])
    return b"".join(path.read_bytes() for path in paths).decode("ascii", "ignore").replace("\r", "")[:size]


def noise(size: int) -> str:
    """Text that compression does little for."""
    return base64.encodebytes(random.Random(1).randbytes(size)).decode()[:size]


def environment(folder: Path) -> dict[str, str]:
    places = {"STORE": f"sqlite:///{folder}/store.db", "CONFIG": folder / "checkrein.toml", "KEY_FILE": folder / "key"}
    named = {f"CHECKREIN_{name}": str(place) for name, place in places.items()}
    return named | {"PATH": os.environ["PATH"], "HOME": str(folder / "home"), "LOGNAME": "bench"}


def store_megabytes(folder: Path) -> float:
    """The whole file, once its log has been written back."""
    with closing(sqlite3.connect(folder / "store.db")) as store:
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return (folder / "store.db").stat().st_size / 1e6


def with_documents(folder: Path, bodies: Sequence[str], python: str = sys.executable) -> Path:
    folder.mkdir()
    with closing(sqlite3.connect(folder / "shop.db")) as shop, shop:
        shop.execute("CREATE TABLE documents (id integer PRIMARY KEY, revision integer DEFAULT 0, body text)")
        shop.executemany("INSERT INTO documents (body) VALUES (?)", zip(bodies, strict=True))
    shop_config = {"url": "sqlite:///shop.db", "tables": ["documents"]}
    (folder / "checkrein.toml").write_text(tomli_w.dumps({"databases": {"shop": shop_config}}))
    attach = [python, "-m", "checkrein", "databases", "attach", "shop"]
    subprocess.run(attach, env=environment(folder), check=True, capture_output=True)
    return folder


def after_rows(folder: Path, text: str, python: str) -> float:
    bodies = [text[start : start + ROW_BYTES] for start in range(0, len(text), ROW_BYTES)]
    cost_of(UPDATE, with_documents(folder, bodies, python), python)
    return store_megabytes(folder)


async def after_edits(folder: Path, text: str, in_workspace: bool) -> float:
    (docs := folder / "docs").mkdir(parents=True)
    step = len(text) // EDITS
    text = "".join(f"{text[n * step : (n + 1) * step - 12]}\nmarker-{n}-a\n" for n in range(EDITS))
    (file := docs / "file.txt").write_text(text)
    files = {"command": [str(SERVER), str(docs)], "recipes": "filesystem"}
    files |= {"workspace": str(docs)} if in_workspace else {}
    (folder / "checkrein.toml").write_text(tomli_w.dumps({"upstreams": {"files": files}}))
    arguments = ["-m", "checkrein", "mcp", "--agent", "editor"]
    gate = StdioServerParameters(command=sys.executable, args=arguments, env=environment(folder))
    with Path(os.devnull).open("w") as quiet:
        async with Client(stdio_client(gate, quiet), mode="legacy") as client:
            for number in range(EDITS):
                old, new = f"marker-{number}-a", f"marker-{number}-edited"
                text = text.replace(old, new)
                edit = {"edits": [{"oldText": old, "newText": new}]}
                answer = await client.call_tool("files_edit_file", {"path": str(file)} | edit)
                assert file.read_text() == text, answer
    return store_megabytes(folder)


def word_key(folder: Path) -> Iterator[Ratio]:
    """The two sets of rows differ in one letter of one word."""
    forms = {
        "prose": lambda word, n: f"The {word} to room {n} hangs by the door. " * 48,
        "JSON": lambda word, n: json.dumps([{word: f"colour-{n}", "value": item} for item in range(52)]),
    }
    for name, form in forms.items():
        sides = [
            with_documents(folder / f"{name}-{word}", [form(word, number) for number in range(ROWS)])
            for word in ("key", "kex")
        ]
        rounds = [[cost_of(UPDATE, side).processor_seconds for side in sides] for _ in range(3)]
        medians = map(statistics.median, zip(*rounds, strict=True))
        yield Ratio(f"Rows of {name} with the word key / without, processor", *medians, 1.5)


def run(folder: Path) -> Iterator[Ratio]:
    folder, pythons = folder.resolve(), {"now": sys.executable, "then": baseline.python()}
    for make in (source_code, noise):
        text, name = make(ROWS * ROW_BYTES), make.__name__.replace("_", " ")
        sizes = [after_rows(folder / f"rows {name} {when}", text, python) for when, python in pythons.items()]
        yield Ratio(f"Store, {ROWS:,} rows of {name} updated and undone / baseline", *sizes, 0.25, "MB")
    for place, make in product(("recipe", "workspace"), (source_code, noise)):
        name = f"{make.__name__.replace('_', ' ')}, {place}"
        size = anyio.run(after_edits, folder / name, make(FILE_BYTES), place == "workspace")
        yield Ratio(f"Store, ten edits to 4 MB of {name} / limit", size, 6, 1, "MB")
    yield from word_key(folder)
