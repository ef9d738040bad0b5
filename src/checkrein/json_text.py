"""Changes one member of a JSON file that a person keeps, so that comments and layout elsewhere stay."""

import json
import re
from collections.abc import Sequence

import json5

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|[{}\[\]:,]|[^\s{}\[\]:,"'/]+)""", re.DOTALL
)
_REST_IS_BLANK = re.compile(r"[ \t]*\n")


def with_member(text: str, keys: Sequence[str], value: object) -> str:
    """The text with that member set, or taken out if `value` is None. The objects that lead to it must exist."""
    opening, *tokens = _object_at(text, 0)
    for key in keys[:-1]:
        opening, *tokens = _object_at(text, tokens[_positions(tokens, key)[-1] + 2].start())
    step = found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
    new_line = "\n" + step * len(keys)
    member = json.dumps(keys[-1], ensure_ascii=False) + ": "
    member += json.dumps(value, indent=step, ensure_ascii=False).replace("\n", new_line)
    member = member.encode(errors="backslashreplace").decode()  # Half of a surrogate pair can only be an escape.
    if not (positions := _positions(tokens, keys[-1])):
        ending = "," if len(tokens) > 1 else new_line.removesuffix(step)
        return text if value is None else text[: opening.end()] + new_line + member + ending + text[opening.end() :]
    start = positions[-1]
    end = next(at for at in range(start, len(tokens)) if tokens[at][0] == "," or at == len(tokens) - 1)
    before, after = text[: tokens[start].start()], text[tokens[end - 1].end() :]
    if value is not None:
        return before + member + after
    if tokens[end][0] == ",":
        after = text[tokens[end - 1].end() : tokens[end].start()] + text[tokens[end].end() :]
    elif start:
        before = before[: tokens[start - 1].start()] + before[tokens[start - 1].end() :]
    if _REST_IS_BLANK.match(after):
        before = before.rstrip(" \t").removesuffix("\n")
    return with_member(before + after, keys, None) if len(positions) > 1 else before + after


def _positions(tokens: Sequence[re.Match[str]], key: str) -> list[int]:
    return [at for at, token in enumerate(tokens[:-1]) if tokens[at + 1][0] == ":" and _name_in(token[0]) == key]


def _name_in(token: str) -> str:
    if token[0] not in "\"'":
        return token
    return str(json5.loads(token)) if "\\" in token else token[1:-1]


def _object_at(text: str, start: int) -> list[re.Match[str]]:
    """The tokens of that object, with only the brackets of what is nested in it."""
    depth, found = 0, []
    for token in (token for token in _TOKEN.finditer(text, start) if token[1]):
        depth -= token[0] in ("}", "]")
        if depth <= 1:
            found.append(token)
        depth += token[0] in ("{", "[")
        if depth == 0:
            break
    return found
