"""A pull request's diff, rebuilt from GitHub's list of files when it is too large to be given whole."""

import msgspec


class ListedFile(msgspec.Struct):
    filename: str
    status: str
    sha: str | None = None
    changes: int = 0
    previous_filename: str | None = None
    patch: str | None = None

    def as_diff(self) -> str:
        old, new = self.previous_filename or self.filename, self.filename
        lines = [f"diff --git {_quoted(f'a/{old}')} {_quoted(f'b/{new}')}"]
        lines += {"added": ["new file mode 100644"], "removed": ["deleted file mode 100644"]}.get(self.status, [])
        if old != new:
            lines += ["similarity index 100%", f"rename from {_quoted(old)}", f"rename to {_quoted(new)}"]
        if self.sha and self.status != "removed":
            lines += [f"index 0000000..{self.sha}"]
        before = "/dev/null" if self.status == "added" else _quoted(f"a/{old}")
        after = "/dev/null" if self.status == "removed" else _quoted(f"b/{new}")
        if self.patch:
            lines += [f"--- {before}", f"+++ {after}", self.patch]
        elif old == new or self.changes:
            lines += [f"Binary files {before} and {after} differ"]
        return "\n".join(lines) + "\n"


def _quoted(path: str) -> str:
    """As git quotes a name."""
    plain = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in path.encode())
    return f'"{"".join(plain)}"'
