"""How often the shipped rules, nah and cc-safety-net stop commands that others wrote. No command is run."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.shell_rules.commands import GUARDS, development_commands, name_of, risky_commands
from checkrein.hooks.shell.parts import shell_parts
from checkrein.hooks.shell.places import Places

_NAH = """
import json, sys
from nah.bash import classify_command
print(json.dumps([classify_command(command).final_decision != "allow" for command in json.load(sys.stdin)]))
"""
_SAFETY_NET = """
import { readFileSync } from "node:fs";
const { checkCommand } = await import(process.argv[1]);
const stops = (command) => checkCommand({ command, cwd: process.cwd() }).kind !== "allow";
console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map(stops)));
"""


def run(folder: Path) -> Iterator[str]:
    (project := folder / "home" / "project").mkdir(parents=True)
    subprocess.run(["git", "init", "--quiet", project], check=True)
    labels = Path(__file__).with_name("irreversible.txt").read_text().split()
    risky = risky_commands()
    for title, commands in (
        ("development commands", development_commands()),
        ("risky examples that can be taken back", [one for one in risky if name_of(one) not in labels]),
        ("risky examples that can't", [one for one in risky if name_of(one) in labels]),
    ):
        for guard, stopped in _verdicts(commands, project).items():
            name, count = f"{guard} stops {title}", sum(stopped)
            yield f"{name:<62}{count:4} of {len(commands)}  {count / len(commands):.1%}"


def _verdicts(commands: list[str], project: Path) -> dict[str, list[bool]]:
    def ask(*program: Path | str) -> list[bool]:
        environment = {"HOME": str(project.parent), "PATH": os.environ["PATH"]}
        return json.loads(
            subprocess.check_output(program, input=json.dumps(commands).encode(), cwd=project, env=environment)
        )

    places = Places(project, project.parent, [Path("/tmp")], [], [])
    return {
        "Checkrein": [any(part.default for part in shell_parts({"command": one}, places, {})) for one in commands],
        "nah": ask(GUARDS / "bin/python", "-c", _NAH),
        "cc-safety-net": ask(
            "node", "--input-type=module", "-e", _SAFETY_NET, GUARDS / "node_modules/cc-safety-net/dist/api.js"
        ),
    }
