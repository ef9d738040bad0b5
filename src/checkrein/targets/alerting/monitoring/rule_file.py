"""The rule file: a group for each rule, so that a slow one delays no other."""

import os
import re
import secrets
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

import yaml

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.targets.alerting.ids import digest

GROUP_NAME = re.compile(r"checkrein-[0-9a-f]+-[0-9a-f]{8}")

_HEADING = "# Checkrein writes this file, and overwrites any edit to it.\n"


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Always in quotes, since YAML readers disagree on which bare words are text.
        return self.represent_scalar("tag:yaml.org,2002:str", data, style='"')


_Dumper.add_representer(str, _Dumper.represent_str)


def group_name(rule: Json) -> str:
    """Prometheus reformats expressions, so the name is what shows that it has loaded this one."""
    return f"checkrein-{rule['id']}-{digest(rule['definition']['expr'])[:8]}"


def render(rules: Iterable[Json]) -> str:
    groups = []
    for rule in rules:
        parts = {name: part for name in ("expr", "for", "labels", "annotations") if (part := rule["definition"][name])}
        groups.append({"name": group_name(rule), "rules": [{"alert": rule["name"], **parts}]})
    return _HEADING + yaml.dump({"groups": groups}, Dumper=_Dumper, sort_keys=False, width=sys.maxsize)


def write_if_different(path: Path, text: str) -> None:
    """Atomically. A file with someone else's rules is left alone."""
    path = path.resolve()
    # No pattern in `rule_files` such as *.yml matches this name.
    draft = path.with_name(f".checkrein-{secrets.token_hex(4)}.tmp")
    try:
        present = path.read_text(encoding="utf-8-sig", errors="replace") if path.exists() else None
        if present == text:
            return
        if present and not present.startswith(_HEADING) and _has_rules(present):
            raise Unavailable(f"{path} wasn't written by Checkrein, so it is left alone. Give rule_file a new name.")
        try:
            with draft.open("x", encoding="ascii") as file:
                if present is not None:
                    _keep_access(path.stat(), draft)
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise Unavailable(f"The rule file {path} can't be written: {error.strerror}.") from None


def written_groups(path: Path) -> set[str]:
    try:
        return set(re.findall(rf'^- "name": "({GROUP_NAME.pattern})"$', path.read_text(errors="replace"), re.MULTILINE))
    except OSError:
        return set()


def _keep_access(old: os.stat_result, draft: Path) -> None:
    """Prometheus won't start on a file that it can't read."""
    draft.chmod(old.st_mode)
    try:
        os.chown(draft, old.st_uid, old.st_gid)
    except PermissionError:
        if not old.st_mode & stat.S_IROTH:
            os.chown(draft, -1, old.st_gid)


def _has_rules(text: str) -> bool:
    try:
        return yaml.safe_load(text) not in (None, {"groups": None}, {"groups": []})
    except yaml.YAMLError:
        return True
