"""One git change, made of labelled files as two releases of each package have them."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from tests.support.changes import Repository


class Label(msgspec.Struct, frozen=True):
    """A finding and the truth about it. It holds none of the package's code: a quote is read from the release."""

    registry: Literal["pypi", "npm"]
    package: str
    old: str
    new: str
    path: str
    origin: Literal["change", "deletion", "pre-existing"]
    line: int
    """In the new release. For a deletion, the line that follows the gap."""
    message: str

    @property
    def path_in_change(self) -> str:
        return f"{self.package}-{self.new}/{self.path}"


def read_labels(path: Path) -> list[Label]:
    return msgspec.json.Decoder(Label).decode_lines(path.read_bytes())


def commit_releases(labels: Sequence[Label], root: Path, downloads: Path) -> bytes:
    """Leaves the new releases' files in `root`, and returns the diff from the old ones."""
    repository = Repository(root)
    for side in ("old", "new"):
        repository.commit(
            {
                one.path_in_change: (_release(one, getattr(one, side), downloads) / one.path).read_bytes()
                for one in labels
            }
        )
    return repository.diff("--no-renames")


def _release(label: Label, version: str, downloads: Path) -> Path:
    """Nothing in a package is run: a wheel or a tarball is only unpacked."""
    folder = downloads / label.registry / f"{label.package}-{version}"
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if label.registry == "pypi":
            wanted = ["--quiet", "--no-deps", "--only-binary=:all:", f"{label.package}=={version}"]
            subprocess.run([sys.executable, "-m", "pip", "download", *wanted], cwd=scratch, check=True)
            with zipfile.ZipFile(next(scratch.glob("*.whl"))) as wheel:
                wheel.extractall(scratch / "package")
        else:
            wanted = ["--silent", "--ignore-scripts", f"{label.package}@{version}"]
            subprocess.run(["npm", "pack", *wanted], cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            with tarfile.open(next(scratch.glob("*.tgz"))) as tarball:
                tarball.extractall(scratch, filter="data")
        shutil.move(scratch / "package", folder)
    return folder
