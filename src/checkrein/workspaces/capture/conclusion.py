"""Turns the steps of a call that has ended into records, and into sentences about what isn't among them."""

import os
from collections.abc import Iterator, Mapping

from checkrein.content.packing import Packer
from checkrein.journal.records import Row, Values
from checkrein.text import listed
from checkrein.workspaces.appending import starts_with
from checkrein.workspaces.capture.calls import OpenCall
from checkrein.workspaces.capture.repositories import GitState, GitSteps
from checkrein.workspaces.capture.tree import FileSteps
from checkrein.workspaces.captured import Captured
from checkrein.workspaces.entries import Entry, differ
from checkrein.workspaces.git.layout import common_folder, is_incidental
from checkrein.workspaces.git.refs import REMOTES
from checkrein.workspaces.paths import key_of
from checkrein.workspaces.processes import holders
from checkrein.workspaces.shapes import FILE, HEAD, REF, REPOSITORY, STAGED, git_record_key, same

_MOST_NAMED = 10
_WHY = {
    "large": "over workspaces.max_file_megabytes",
    "excluded": "in workspaces.exclude",
    "rebuilt": "a folder that a tool rebuilds",
    "unreadable": "not readable",
}


def conclude(call: OpenCall, root: bytes, states: Mapping[bytes, GitState], packer: Packer, *, seen: bool) -> Captured:
    if call.lost:
        return Captured(root, cannot_undo="The workspace's stored state was removed while this call ran.")
    steps = {path: step for path, step in sorted(call.files.items()) if differ(*step)}
    for folder in states:
        if is_incidental(info := folder + b"/info", folder) and info in steps and steps[info][0] is None:
            del steps[info]
    logs = _appended_by_others(steps, call.began, packer)
    rows: dict[str, list[Row]] = {}
    lost, left = [], []
    for path, (old, new) in _own_steps(steps, logs):
        name = key_of(root, path)
        if old and not old.is_kept:
            lost.append(f"{name} ({_WHY[old.type]})")
            continue
        if new and not new.is_kept:
            left.append(f"{name} ({_WHY[new.type]})")
            new = None
        if old or new:
            rows.setdefault(FILE, []).append(((name,), _image(old), _image(new)))
    for (folder, kind, name), (before, after) in _git_steps(call).items():
        row = git_record_key(key_of(root, folder), name), before and list(before), after and list(after)
        rows.setdefault(kind, []).append(row)

    loss = f"It deleted or altered what isn't kept, so no undo brings back {listed(lost, _MOST_NAMED)}." * bool(lost)
    stays = f"An undo leaves what it made that isn't kept: {listed(left, _MOST_NAMED)}." * bool(left and rows)
    remarks = list(_remarks(call, states, [key_of(root, log) for log in logs], changed=bool(rows), seen=seen))
    if not rows:
        return Captured(root, remarks=remarks, cannot_undo=loss or None)
    return Captured(root, rows, call.packs, f"{loss} {stays}".strip() or None, remarks)


def _image(entry: Entry | None) -> Values | None:
    return list(entry.image()) if entry else None


def _own_steps(steps: FileSteps, logs: list[bytes]) -> Iterator[tuple[bytes, tuple[Entry | None, Entry | None]]]:
    """What comes into view in a folder that wasn't kept may have been there all along."""
    unknown = set(logs)
    for path, (old, new) in steps.items():
        if path in unknown or os.path.dirname(path) in unknown:
            unknown.add(path)
        elif not (old and old.type == "special"):
            if old and not old.is_kept:
                unknown.add(path)
            yield path, (old, None if new and new.type == "special" else new)


def _appended_by_others(steps: FileSteps, began: float, packer: Packer) -> list[bytes]:
    grown = {
        path: (old.size, old.content)
        for path, (old, new) in steps.items()
        if old and new and old.content and old.type == new.type == "file" and old.size < new.size
    }
    return [
        path
        for path, found in holders(grown).items()
        if any(holder.writes and holder.started < began for holder in found) and starts_with(path, *grown[path], packer)
    ]


def _git_steps(call: OpenCall) -> GitSteps:
    """A remote-tracking ref tells what is on the remote. It counts only if it comes or goes with its repository."""
    steps = {key: step for key, step in call.git.items() if not same(key[1], *step)}
    whole = {folder for (folder, kind, _), step in steps.items() if kind == REPOSITORY and None in step}
    for key in [key for key in steps if key[1] == REF and key[2].startswith(REMOTES)]:
        went_with_its_remote = steps[key][1] is None and key[0] + b"/config" in call.files
        if not (key[0] in whole or went_with_its_remote):
            del steps[key]
    guards = {(folder, HEAD, "") for folder, kind, _ in steps if kind == STAGED}
    return steps | {key: call.git[key] for key in guards & call.git.keys()}


def _remarks(
    call: OpenCall, states: Mapping[bytes, GitState], logs: list[str], *, changed: bool, seen: bool
) -> Iterator[str]:
    if logs:
        yield f"Meanwhile an older process appended to {listed(logs, _MOST_NAMED)}, which an undo leaves alone."
    if call.overlapped:
        others = listed([str(other) for other in sorted(call.overlapped)], _MOST_NAMED)
        yield f"It overlapped with change {others}, so some of what either did may be recorded with the other."
    if changed and not seen:
        yield "Its end wasn't reported or couldn't be captured, so it may include what others did afterwards."
    for common in {common_folder(folder) for folder, _, _ in call.git} & states.keys():
        if problem := states[common].objects.problem:
            yield f"The repository's newest objects aren't kept, because {problem}"
