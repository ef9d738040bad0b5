"""Refuses a workspace that is too large, before any of it is read, and says what to exclude."""

from collections import Counter

from checkrein.errors import Unavailable
from checkrein.workspaces.config import WorkspaceConfig
from checkrein.workspaces.entries import Entry, Unread
from checkrein.workspaces.paths import key_of, to_text


class TooLarge(Unavailable):
    pass


class Tally:
    """How many paths and bytes are kept, in all and under each name at the workspace's top."""

    def __init__(self, root: bytes, config: WorkspaceConfig) -> None:
        self._root = root
        self._config = config
        self._files, self._bytes = Counter[bytes](), Counter[bytes]()
        self._all_files = self.all_bytes = 0

    def add(self, path: bytes, files: int, size: int) -> None:
        top = path[len(self._root) + 1 :].partition(b"/")[0]
        self._files[top] += files
        self._bytes[top] += size
        self._all_files += files
        self.all_bytes += size

    def count(self, path: bytes, old: Entry | None, new: Entry | Unread | None) -> None:
        self.add(path, (new is not None) - (old is not None), _size(new) - _size(old))
        # What a scan has yet to find deleted may bring it back under the limit.
        self.check(allowance=2)

    def check(self, allowance: int = 1) -> None:
        files, megabytes = self._config.max_files, self._config.max_megabytes
        if self._all_files > files * allowance:
            most = [f"{to_text(top)} ({count:,} so far)" for top, count in self._files.most_common(3)]
            raise self._refusal(f"{files:,} files", most, "max_files")
        if self.all_bytes > megabytes * 1e6 * allowance:
            most = [f"{to_text(top)} ({size / 1e6:,.0f} MB so far)" for top, size in self._bytes.most_common(3)]
            raise self._refusal(f"{megabytes:,g} MB", most, "max_megabytes")

    def check_history(self, common: bytes, size: int) -> None:
        if self.all_bytes + size > (megabytes := self._config.max_megabytes) * 1e6:
            history = f"{key_of(self._root, common)} ({size / 1e6:,.0f} MB)"
            raise self._refusal(f"{megabytes:,g} MB", [history], "max_megabytes")

    def _refusal(self, limit: str, most: list[str], setting: str) -> TooLarge:
        return TooLarge(
            f"The workspace {to_text(self._root)} has more than {limit} to keep. The most are in {', '.join(most)}. "
            f"List what needn't be kept in workspaces.exclude, or raise workspaces.{setting}."
        )


def _size(of: Entry | Unread | None) -> int:
    return 0 if of is None else of.size if isinstance(of, Entry) else of.st_size
