"""A client's settings, of which only the `hooks` member is rewritten, so that comments and layout elsewhere stay."""

import json
import re
from pathlib import Path

import json5

from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.validation import read_text

_TOKEN = re.compile(r'//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\])*"|[{}\[\]:,]|[^\s{}\[\]:,"/]+)', re.DOTALL)


def read_settings(path: Path) -> str:
    try:
        text = read_text(path) if path.exists() else ""
        text = text if text.strip() else "{}\n"
        hooks = parsed(text).get("hooks", {})
        if not isinstance(hooks, dict):
            raise BadInput("its hooks must be an object.")
    except BadInput as error:
        raise BadInput(f"{path} was left as it is, because {error.message}") from None
    return text


def parsed(text: str) -> Json:
    try:
        try:
            settings = json.loads(text)
        except ValueError:  # Some clients allow comments. This reader is far slower.
            settings = json5.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"it isn't valid JSON: {error}.") from None
    if not isinstance(settings, dict):
        raise BadInput("it must hold a JSON object.")
    return settings


def with_member(text: str, name: str, value: object) -> str:
    """The text with that member of its top object set, or taken out if `value` is None."""
    indent = found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
    member = f'"{name}": ' + json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", f"\n{indent}")
    opening, *tokens = _top_level(text)
    start = next((at for at, token in enumerate(tokens[:-1]) if token[0] + tokens[at + 1][0] == f'"{name}":'), None)
    if start is None:
        added = "" if value is None else f"\n{indent}{member}" + ("," if len(tokens) > 1 else "\n")
        return text[: opening.end()] + added + text[opening.end() :]
    end = next(at for at in range(start, len(tokens)) if tokens[at][0] == "," or at == len(tokens) - 1)
    before, after = text[: tokens[start].start()], text[tokens[end - 1].end() :]
    if value is not None:
        return before + member + after
    if tokens[end][0] == ",":
        return before.removesuffix(f"\n{indent}") + text[tokens[end].end() :]
    comma = tokens[start - 1] if start else None
    return (before[: comma.start()] + before[comma.end() :] if comma else before).rstrip(" \t") + after


def _top_level(text: str) -> list[re.Match[str]]:
    """The tokens of the top object, with only the brackets of what is nested in it."""
    depth, found = 0, []
    for token in (token for token in _TOKEN.finditer(text) if token[1]):
        depth -= token[0] in ("}", "]")
        if depth <= 1:
            found.append(token)
        depth += token[0] in ("{", "[")
    return found
