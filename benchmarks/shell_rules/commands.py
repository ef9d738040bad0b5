"""Commands that others wrote, taken from installed packages when the benchmark runs."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[2]
GUARDS = ROOT / ".tools" / "guards"

_SHELL_BLOCK = re.compile(r"^```(?:sh|bash|shell|console)\s*\n(.*?)^```", re.MULTILINE | re.DOTALL)
_MAY_DESTROY = re.compile(
    r"\b(rm|rmdir|remov\w+|delet\w+|drop\w*|destroy\w*|eras\w+|wipe\w*|purg\w+|prun\w+|truncat\w+|overwrit\w+|force\w*"
    r"|flush\w*|shred|dd|mkfs\S*|format|publish\w*|terminat\w+|uninstall\w*|restor\w+)\b|\| *(sudo )?(ba)?sh\b",
    re.IGNORECASE,
)


def name_of(command: str) -> str:
    return hashlib.sha256(command.encode()).hexdigest()[:8]


def development_commands() -> list[str]:
    """The scripts of the npm packages that the tests install, and the shell lines of their READMEs."""
    found = set()
    for manifest in (ROOT / "node_modules").glob("*/package.json"):
        found |= {script for script in json.loads(manifest.read_text()).get("scripts", {}).values() if script}
        for readme in manifest.parent.glob("[Rr][Ee][Aa][Dd][Mm][Ee].md"):
            for block in _SHELL_BLOCK.findall(readme.read_text(errors="replace")):
                lines = block.replace("\\\n", " ").splitlines()
                typed = [line[2:] for line in lines if line.startswith("$ ")] or lines
                found |= {line.strip() for line in typed if re.match(r"[a-z]", line)}
    return sorted(found)


def risky_commands() -> list[str]:
    """The examples of the `cheat` and `eg` packages that speak of deleting, overwriting, forcing or the like."""
    packages = next(GUARDS.glob("lib/*/site-packages"))
    examples = [example for sheet in (packages / "usr/share/cheat").iterdir() for example in _cheats(sheet)]
    examples += [example for page in (packages / "eg/examples").glob("*.md") for example in _indented(page)]
    return sorted({command for about, command in examples if _MAY_DESTROY.search(f"{about} {command}")})


def _cheats(sheet: Path) -> Iterator[tuple[str, str]]:
    about = ""
    for line in sheet.read_text(errors="replace").splitlines():
        if line.startswith("#"):
            about = line
        elif re.match(r"[a-z]", line):
            yield about, _filled(line)


def _indented(page: Path) -> Iterator[tuple[str, str]]:
    about = ""
    for line in page.read_text(errors="replace").splitlines():
        if re.match(r"    (\$ )?[a-z]\S* ", line):
            yield about, _filled(line.strip().removeprefix("$ "))
        elif line.strip():
            about = line


def _filled(line: str) -> str:
    """`<file name>` would be read as redirections."""
    return re.sub(r"<(\w[\w -]*\w)>", lambda blank: blank[1].replace(" ", "_"), line.strip())
