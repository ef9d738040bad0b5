"""What is kept of a workspace, and how large one may be."""

from typing import Annotated

from pydantic import Field, Strict

from checkrein.validation import ONE_OR_MORE, StrictModel

# Not strict, since TOML has lists and no tuples.
Globs = Annotated[tuple[str, ...], Strict(False), ONE_OR_MORE]


class WorkspaceConfig(StrictModel):
    exclude: Globs = ()
    """Globs of what isn't kept. One without a slash matches a name anywhere, and one with a slash a path."""
    keep: Globs = ()
    """Globs of folders that are kept although they look as if a tool rebuilds them."""
    max_file_megabytes: float = Field(default=100, gt=0, le=1e6)
    max_files: int = Field(default=300_000, ge=1, le=100_000_000)
    max_megabytes: float = Field(default=5_000, gt=0, le=1e9)
    watch: bool = True
