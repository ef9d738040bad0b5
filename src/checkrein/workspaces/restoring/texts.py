"""The bytes behind a file's images, for merging and for showing."""

from contextlib import suppress

from checkrein.content.content import Content
from checkrein.content.packing import ContentLost
from checkrein.errors import Unavailable
from checkrein.workspaces.git.private import GitFailed, PrivateGit
from checkrein.workspaces.reading import opened
from checkrein.workspaces.shapes import FileImage


def content_of(image: FileImage, path: bytes, content: Content) -> bytes | None:
    """From the store, or else from the disk, if that is where the image was read."""
    name = bytes.fromhex(str(image.content))
    with suppress(ContentLost):
        return content.reader().read(name)
    with suppress(OSError), opened(path) as file:
        return data if content.packer.name_of(data := file.read()) == name else None
    return None


def merged_lines(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """None if their edits overlap, or one of them isn't text."""
    try:
        with PrivateGit() as git:
            for name, data in ((b"/base", base), (b"/ours", ours), (b"/theirs", theirs)):
                with open(git.worktree + name, "wb") as file:
                    file.write(data)
            return git.run("merge-file", "--stdout", "--quiet", "ours", "base", "theirs")
    except GitFailed:
        return None
    except OSError as error:
        raise Unavailable(f"A merge needs temporary files, which can't be written: {error.strerror}.") from error
