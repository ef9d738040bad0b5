"""Checkrein as a user gets it: a wheel, with no extras, in an empty virtual environment outside the checkout."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]


def _environment():
    return {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "VIRTUAL_ENV"))}


def pip(*arguments):
    command = [sys.executable, "-m", "pip", "--quiet", *arguments]
    done = subprocess.run(command, env=_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def install(folder):
    shutil.rmtree(folder / "dist", ignore_errors=True)
    pip("wheel", "--no-deps", "--wheel-dir", folder / "dist", ROOT)
    venv.create(folder / "venv", clear=True, symlinks=True)
    [wheel] = (folder / "dist").glob("*.whl")
    python = folder / "venv" / "bin" / "python"
    pip("--python", python, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", wheel)


class Installation:
    def __init__(self, prefix, folder):
        self.folder = folder
        self.program, self.python = prefix / "bin" / "checkrein", prefix / "bin" / "python"
        [self.package] = prefix.glob("lib/*/site-packages/checkrein")

    def start(self, *arguments, **options):
        environment = _environment() | {"TMPDIR": str(self.folder), "TERM": "xterm", "COLUMNS": "120", "LINES": "30"}
        return subprocess.Popen([self.program, *arguments], **{"cwd": self.folder, "env": environment} | options)

    def run(self, *arguments, status=0, **options):
        """Returns all that it printed."""
        with self.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options) as process:
            output = process.stdout.read()
        assert process.returncode == status, output
        return output
