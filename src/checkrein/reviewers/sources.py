"""Where the review's configuration and prompts are read: the working tree, or a ref that the change can't alter."""

import io
import os
from pathlib import Path

from checkrein.errors import BadInput
from checkrein.review.checkout import Checkout
from checkrein.reviewers.config import ReviewConfig
from checkrein.validation import read_text, read_toml, text_in

FOLDER = ".checkrein"
MAX_PROMPT_LENGTH = 200_000


def in_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


class Files:
    """With a `ref`, a file inside the checkout is read as that commit has it."""

    def __init__(self, checkout: Checkout, ref: str | None = None) -> None:
        self._checkout = checkout
        self._ref = ref
        self._commit = ref and checkout.commit_of(ref)

    def exists(self, path: Path) -> bool:
        inside = self._inside(path)
        return path.exists() if inside is None else self._checkout.read_at(str(self._commit), inside) is not None

    def text(self, path: Path) -> str:
        if (inside := self._inside(path)) is None:
            return read_text(path)
        if (content := self._checkout.read_at(str(self._commit), inside)) is None:
            raise BadInput(f"it doesn't exist at {self._ref}.")
        return text_in(io.BytesIO(content))

    def prompt(self, path: Path) -> str:
        try:
            text = self.text(path).strip()
        except BadInput as error:
            raise BadInput(f"The prompt {path}: {error.message}") from None
        if not 0 < len(text) <= MAX_PROMPT_LENGTH:
            raise BadInput(f"The prompt {path} must have from 1 to {MAX_PROMPT_LENGTH:,} characters.")
        return text

    def _inside(self, path: Path) -> str | None:
        root = self._checkout.root
        if self._commit is None or root is None:
            return None
        # No link below the root is followed, since the change may have put it there.
        absolute = Path(os.path.normpath(path.absolute()))
        top = next((folder for folder in reversed(absolute.parents) if folder.resolve() == root), None)
        return None if top is None else absolute.relative_to(top).as_posix()


class RepositorySettings:
    """`.checkrein/review.toml` and `.checkrein/prompt.md`."""

    def __init__(self, checkout: Checkout, base: str | None, ref: str | None = None) -> None:
        """`ref` is where to read them. In CI it is the base unless given."""
        if ref is None and in_ci():
            branch = os.environ.get("GITHUB_BASE_REF")
            ref = base or (f"origin/{branch}" if branch else None)
        self.base_ref = ref or base
        """Where to read what is never taken from the change, in CI or out of it."""
        self._files = Files(checkout, ref)
        self._checkout = checkout
        self._is_untrusted = ref is None and in_ci()
        self.folder = (checkout.root or Path.cwd()) / FOLDER

    def config(self) -> ReviewConfig:
        path = self.folder / "review.toml"
        if not self._files.exists(path):
            return ReviewConfig()
        return read_toml(ReviewConfig, self._trusted(path), "The review's configuration", self._files.text)

    def prompt(self, path: Path | None) -> str | None:
        """None if the repository leaves the shipped prompt in place."""
        usual = self.folder / "prompt.md"
        return self._files.prompt(self._trusted(path or usual)) if path or self._files.exists(usual) else None

    def _trusted(self, path: Path) -> Path:
        is_inside = path.is_relative_to(self.folder) or self._checkout.relative(str(path.absolute())) is not None
        if self._is_untrusted and is_inside:
            raise BadInput(
                f"In CI, {path} is read from the base ref, so that a change can't rewrite its own reviewer. "
                "Name that ref with --base or --config-ref."
            )
        return path
