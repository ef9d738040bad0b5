"""The expressions of a recipe: Jinja's, in its sandbox, giving JSON."""

import hashlib
import posixpath
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

import jinja2
import msgspec
from jinja2 import nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import PlainValidator

from checkrein.errors import CheckreinError
from checkrein.targets.upstream.recipes.patches import patched


class RecipeFault(Exception):
    """A recipe doesn't fit the call or the answer that it was given."""


class Absent(Exception):
    """Raised through an expression by a read that found nothing at the key."""


class OutOfReach(Exception):
    """Raised through an expression, with the answer, by a read that shows that the server would refuse the write."""


class _Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # Otherwise `args.items` would be a method, where the user means an argument.
        if isinstance(obj, Mapping):
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        return super().getattr(obj, attribute)


def _as_text(data: bytes) -> str | None:
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def _find(text: str, pattern: str) -> str | None:
    match = re.search(pattern, text, re.MULTILINE)
    return match and match[match.lastindex or 0]


# The optimiser would work out constants, however costly, as soon as a recipe is read.
_environment = _Environment(undefined=jinja2.StrictUndefined, optimized=False)
_environment.globals.clear()
_environment.filters |= {
    "as_text": _as_text,
    "find": _find,
    "patched": patched,
    "sha256": lambda data: hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest(),
    # A server may expand a tilde first, and tidying could then name another file.
    "normpath": lambda path: path if "~" in path else posixpath.normpath(path),
    "basename": posixpath.basename,
    "joinpath": lambda parts: None if None in parts else posixpath.join(*parts),
    "fold": lambda text: unicodedata.normalize("NFC", text).casefold(),
}


class Expression:
    """A TOML value in which every string is an expression. Tables and arrays keep their form."""

    def __init__(self, source: Any, names: tuple[str, ...]) -> None:
        self._source = source
        self._attributes: set[tuple[str, str]] = set()
        self.uses: set[str] = set()
        self._compiled = self._compile(source, names)

    @property
    def fields(self) -> set[str] | None:
        """Of the table that it gives, if that is written out."""
        return set(self._source) if isinstance(self._source, dict) else None

    def attributes_of(self, name: str) -> set[str]:
        return {attribute for owner, attribute in self._attributes if owner == name}

    def __call__(self, **scope: Any) -> Any:
        try:
            return msgspec.json.decode(msgspec.json.encode(_evaluate(self._compiled, scope), enc_hook=_listed))
        except (CheckreinError, RecipeFault, Absent, OutOfReach):
            raise
        except Exception as error:
            source = " ".join(str(self._source).split())
            raise RecipeFault(f"its expression {source[:80]} failed: {str(error)[:200]}") from None

    def known_fields(self, **scope: Any) -> dict[str, Any]:
        """Of a table that is written out, the fields that need no more than this scope."""
        fields = self._source.items() if isinstance(self._source, dict) else ()
        parts = {name: Expression(source, tuple(self.uses)) for name, source in fields}
        return {name: part(**scope) for name, part in parts.items() if part.uses <= scope.keys()}

    def _compile(self, source: Any, names: tuple[str, ...]) -> Any:
        if isinstance(source, dict):
            return {name: self._compile(value, names) for name, value in source.items()}
        if isinstance(source, list):
            return [self._compile(value, names) for value in source]
        if not isinstance(source, str):
            return source
        try:
            compiled = _environment.compile_expression(source, undefined_to_none=False)
            tree = _environment.parse("{{ " + source + " }}")
        except (jinja2.TemplateSyntaxError, RecursionError, SyntaxError) as error:
            raise ValueError(f"{source[:80]!r} isn't an expression: {error}") from None
        for used in tree.find_all(nodes.Name):
            self.uses.add(used.name)
            if used.name not in names:
                raise ValueError(
                    f"{used.name} isn't known here, only {', '.join(names)}. For text, write \"'{used.name}'\""
                )
        for lookup in tree.find_all(nodes.Getattr):
            if isinstance(lookup.node, nodes.Name):
                self._attributes.add((lookup.node.name, lookup.attr))
            elif isinstance(lookup.node, nodes.Getattr) and isinstance(owner := lookup.node.node, nodes.Name):
                self._attributes.add((f"{owner.name}.*", lookup.attr))
        return compiled


def over(*names: str) -> PlainValidator:
    """Reads a field as an expression that may use these names."""
    return PlainValidator(lambda source: Expression(source, names))


def _evaluate(compiled: Any, scope: Mapping[str, Any]) -> Any:
    if isinstance(compiled, dict):
        return {name: _evaluate(value, scope) for name, value in compiled.items()}
    if isinstance(compiled, list):
        return [_evaluate(value, scope) for value in compiled]
    return compiled(scope) if callable(compiled) else compiled


def _listed(value: Any) -> list[Any]:
    # Filters such as `map` give iterators. Iterating over an undefined value raises an error that names it.
    if isinstance(value, Iterator | jinja2.Undefined):
        return list(value)
    raise TypeError(f"{type(value).__name__} isn't JSON")
