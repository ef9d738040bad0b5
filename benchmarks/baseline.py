"""An earlier Checkrein to compare with, installed beside today's code."""

import io
import subprocess
import sys
import sysconfig
import tarfile
import venv
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent
RELEASE = "d3e7f91"

ref = RELEASE
"""Any git ref. `--baseline` sets it."""


@cache
def python() -> str:
    """A Python that imports the baseline as `checkrein`. It has today's libraries, so only our own code differs."""
    commit = _git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
    home = ROOT / ".bench-baselines" / commit
    interpreter = home / "venv" / "bin" / "python"
    if not (home / "installed").exists():
        with tarfile.open(fileobj=io.BytesIO(_git("archive", commit))) as archive:
            archive.extractall(home / "source", filter="data")
        venv.create(home / "venv", clear=True, symlinks=True)
        install = ["install", "--quiet", "--no-deps", home / "source"]
        subprocess.run([sys.executable, "-m", "pip", "--python", interpreter, *install], check=True)
        libraries = Path(sysconfig.get_path("purelib", "venv", {"base": home / "venv"}))
        (libraries / "today.pth").write_text("".join(f"{path}\n" for path in sys.path if "site-packages" in path))
        (home / "installed").touch()
    return str(interpreter)


def command() -> str:
    """The baseline's `checkrein` command."""
    return str(Path(python()).with_name("checkrein"))


def _git(*arguments: str) -> bytes:
    return subprocess.check_output(["git", *arguments], cwd=ROOT)
