"""Applies the unified diff that a server's dry run answers with."""

import re

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+\d+(?:,\d+)? @@")


def patched(text: str, diff: str) -> str:
    """Lines around the hunks, such as a code fence, are passed over. Raises `ValueError` if the diff doesn't fit."""
    old, new, position = re.findall(r"[^\n]*\n|[^\n]+", text), [], 0
    in_hunk, lines = False, diff.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if hunk := _HUNK.match(line):
            start = int(hunk[1]) if hunk[2] == "0" else max(int(hunk[1]) - 1, 0)
            new += old[position:start]
            in_hunk, position = True, start
        elif in_hunk and line.startswith((" ", "-", "+")):
            content = line[1:] if following.startswith("\\") else f"{line[1:]}\n"
            if line[0] != "+":
                if old[position : position + 1] != [content]:
                    raise ValueError(f"the diff doesn't fit the text at line {position + 1}")
                position += 1
            if line[0] != "-":
                new.append(content)
    return "".join(new + old[position:])
