"""Keeps the objects that a repository needs, and puts back those that it has lost.

Git's own packs would be stored again after each gc. So each look makes one small pack, of only what is new.
"""

import os
from collections.abc import Collection, Sequence

import msgspec

from checkrein.content.reader import Reader
from checkrein.workspaces.entries import Sink
from checkrein.workspaces.git.layout import has_setting
from checkrein.workspaces.git.private import GitFailed, PrivateGit, lines
from checkrein.workspaces.git.reftable import reftable_tips, uses_reftable
from checkrein.workspaces.paths import read_bytes

_MOST_PACKS = 300


class KeptObjects(msgspec.Struct, frozen=True):
    packs: tuple[bytes, ...] = ()
    tips: frozenset[str] = frozenset()
    """The packs have these objects, and all that they lead to."""
    shallow: bytes = b""
    problem: str | None = None

    def can_grow(self, common: bytes) -> bool:
        """If not, one new pack takes the place of all of them."""
        return self.problem is None and len(self.packs) < _MOST_PACKS and self.shallow == _shallow(common)


def keep_objects(
    common: bytes, kept: KeptObjects, tips: set[str], staged: set[str], heads: set[str], sink: Sink
) -> KeptObjects:
    """`staged` need only have the blobs that weren't staged at the last look."""
    if not (new := tips - kept.tips | staged):
        return kept
    with PrivateGit(common) as git:
        # An object that has been pruned would be fatal, even among those to leave out.
        existing = git.existing(new | kept.tips)
        if not new & existing:
            return kept
        left_out = kept.tips & existing
        asked = [
            *sorted(new & existing),
            *(f"^{tip}" for tip in left_out),
            *(f"^{h}^{{tree}}" for h in heads & left_out),
        ]
        packing = "pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset", "--missing=allow-any"
        with git.stream(*packing, given=lines(asked)) as pack:
            name, _ = sink.put_stream(pack)
    return KeptObjects(tuple(dict.fromkeys([*kept.packs, name])), frozenset(tips & existing), _shallow(common))


def restore_objects(
    common: bytes, needed: Collection[str], sound: Collection[str], packs: Sequence[bytes], reader: Reader
) -> None:
    """Adds whatever `needed` leads to and the repository lacks. What `sound` leads to is taken to be there."""
    with PrivateGit(common) as git:
        if not uses_reftable(common) and _is_connected(git, needed, sound):
            return
        with PrivateGit(common, shares_objects=False) as kept:
            for number, pack in enumerate(packs):
                with open(path := kept.folder + b"/objects/pack/%d.pack" % number, "wb") as file:
                    file.writelines(reader.stream(pack))
                kept.run("index-pack", path)
            if uses_reftable(common):
                needed = {*needed, *reftable_tips(common, kept)}
            walk = "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin"
            reached = set(kept.run(*walk, given=lines(kept.existing(needed))).decode().split())
            if lost := reached - git.existing(reached):
                # In a partial clone, git tolerates gaps only behind the objects of a pack that is marked so.
                marks = ["--promisor"] * has_setting(common, rb"(promisor\s*=\s*true|partialclone\s*=)")
                with kept.stream("pack-objects", "--stdout", "--quiet", given=lines(lost)) as output:
                    git.run("index-pack", "--stdin", *marks, given=output)


def packed_bytes(common: bytes) -> int:
    return sum(os.path.getsize(at + b"/" + n) for at, _, names in os.walk(common + b"/objects/pack") for n in names)


def _is_connected(git: PrivateGit, needed: Collection[str], sound: Collection[str]) -> bool:
    try:
        git.run("rev-list", "--objects", "--quiet", "--stdin", given=lines([*needed, *(f"^{tip}" for tip in sound)]))
    except GitFailed:
        return False
    return True


def _shallow(common: bytes) -> bytes:
    return read_bytes(common + b"/shallow")
