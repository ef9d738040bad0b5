"""What real linters and coding agents printed, and commands that print it again."""

import json
import shlex
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "review/recorded"


def recordings(kind):
    """By names such as `eslint json`."""
    files = sorted((FOLDER / kind).glob("*.json"))
    return {f"{file.stem} {form}": run for file in files for form, run in json.loads(file.read_bytes()).items()}


def replaying(run):
    return f"printf %s {shlex.quote(run['stdout'])}; printf %s {shlex.quote(run['stderr'])} >&2; exit {run['status']}"


def printing(value):
    return f"printf %s {shlex.quote(value if isinstance(value, str) else json.dumps(value))}"
