"""What is kept of a workspace, and how large one may be."""

from pydantic import Field

from checkrein.validation import StrictModel


class WorkspaceConfig(StrictModel):
    exclude: tuple[str, ...] = ()
    """Globs of what isn't kept. One without a slash matches a name anywhere, and one with a slash a path."""
    keep: tuple[str, ...] = ()
    """Globs of folders that are kept although they look as if a tool rebuilds them."""
    max_file_megabytes: float = Field(default=100, gt=0, le=1e6)
    max_files: int = Field(default=300_000, ge=1, le=100_000_000)
    max_megabytes: float = Field(default=5_000, gt=0, le=1e9)
    watch: bool = True
