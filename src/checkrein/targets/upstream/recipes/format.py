"""The format of a recipe: which records a tool touches, how to read them, and how to write them back."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from checkrein.targets.upstream.recipes.expressions import Expression, over
from checkrein.targets.upstream.recipes.signatures import Signature
from checkrein.validation import ONE_OR_MORE, StrictModel, read_toml

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parents[1] / "profiles").glob("*.toml"))}

FILE_ATTRIBUTES = ("owner", "mode", "links")
"""The fields that the gate adds to a record that is a file on its own machine."""

_OfReads = Annotated[Expression, over("read", "key", "keys")]
_OfRestore = Annotated[Expression, over("key", "now", "wanted", "to")]
_OfItem = Annotated[Expression, over("args", "item")]


def _compiled(pattern: object, compile_it: ValidatorFunctionWrapHandler) -> object:
    try:
        return compile_it(pattern)
    except (OverflowError, RecursionError):
        raise ValueError("the regular expression repeats or nests too much") from None


_Pattern = Annotated[re.Pattern[str], WrapValidator(_compiled)]


class Read(StrictModel):
    """Made only if an expression looks at its answer."""

    tool: str
    arguments: Annotated[Expression, over("key", "keys")] | None = None
    absent: _Pattern | None = None
    """Matches the errors which mean that nothing exists at the key."""
    out_of_reach: _Pattern | None = None
    """Matches the errors which mean that the server would refuse to write there too."""
    optional: bool = False
    """A missing tool or an error is no fault. The expression finds it in `.error`."""


class Step(StrictModel):
    tool: str
    arguments: _OfRestore | None = None
    when: _OfRestore | None = None

    def names_key(self, key: list[str]) -> bool:
        named = (
            self.arguments.attributes_of("key") | self.arguments.attributes_of("wanted") if self.arguments else set()
        )
        return named.issuperset(key)


class RecordKind(StrictModel):
    key: list[str] = Field(min_length=1)
    fields: list[str] = Field(min_length=1)
    ignore: list[str] = Field(default_factory=list)
    lock: Annotated[Expression, over("key")] | None = None
    overlaps: Annotated[Expression, over("key", "other")] | None = None
    read: dict[str, Read] = Field(min_length=1)
    resolve: Annotated[Expression, over("read", "key")] | None = None
    """The one key that the server means by this spelling of it."""
    file_path: str | None = None
    """The field of the key that is a path on the server's disk."""
    image: _OfReads | None = None
    """One record, from reads made for its `key`."""
    images: _OfReads | None = None
    """A list of records, from reads made once for all the `keys`."""
    dependents: dict[str, _OfReads] = Field(default_factory=dict)
    """By kind, the keys of the records that go when these are deleted."""
    cannot_restore: Annotated[Expression, over("image")] | None = None
    create: list[Step] = Field(default_factory=list)
    update: list[Step] = Field(default_factory=list)
    delete: list[Step] = Field(default_factory=list)
    move: list[Step] = Field(default_factory=list)

    @property
    def tools(self) -> set[str]:
        """Those that it can't do without."""
        return {call.tool for _, call in self.calls() if not (isinstance(call, Read) and call.optional)}

    def calls(self) -> Iterator[tuple[str, Read | Step]]:
        """Each with its field."""
        yield from ((f"read.{name}", read) for name, read in self.read.items())
        yield from self._steps()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.image is None) == (self.images is None):
            raise ValueError("give one of image and images")
        if unknown := set(self.ignore) - set(self.fields):
            raise ValueError(f"ignore names {min(unknown)}, which isn't one of its fields")
        if self.file_path and (self.file_path not in self.key or set(FILE_ATTRIBUTES) & set(self.fields)):
            raise ValueError(f"file_path must be in the key, and fields must not have {', '.join(FILE_ATTRIBUTES)}")
        if self.resolve and self.images:
            raise ValueError("resolve reads one key at a time, so it goes with image")
        record = self.key + self.fields
        known = {"read": list(self.read), "key": self.key, "to": self.key, "other": self.key}
        known |= {"now": record, "wanted": record, "image": record, "read.*": ["text", "data", "bytes", "error"]}
        for field, expression in self._expressions():
            if expression and self.images and "key" in expression.uses and field.startswith(("read", "imag", "depen")):
                raise ValueError(f"{field} uses key, but with images there are only keys")
            for name, attributes in known.items():
                if expression and (unknown := expression.attributes_of(name) - set(attributes)):
                    raise ValueError(f"{field} uses {name}.{min(unknown)}, but {name} has {', '.join(attributes)}")
        return self

    def _steps(self) -> Iterator[tuple[str, Step]]:
        for verb in ("create", "update", "delete", "move"):
            yield from ((f"{verb}.{number}", step) for number, step in enumerate(getattr(self, verb)))

    def _expressions(self) -> Iterator[tuple[str, Expression | None]]:
        yield from (
            (field, getattr(self, field))
            for field in ("lock", "overlaps", "resolve", "image", "images", "cannot_restore")
        )
        yield from ((f"dependents.{kind}", keys) for kind, keys in self.dependents.items())
        yield from ((f"read.{name}.arguments", read.arguments) for name, read in self.read.items())
        for place, step in self._steps():
            yield from ((f"{place}.arguments", step.arguments), (f"{place}.when", step.when))


class Touch(StrictModel):
    kind: str
    does: Literal["create", "update", "write", "delete", "move"]
    each: Annotated[Expression, over("args")] | None = None
    key: Annotated[Expression, over("args", "item", "index", "answer")]
    to: _OfItem | None = None
    after: Annotated[Expression, over("args", "item", "before", "dry_run")] | None = None

    @property
    def makes_up_key(self) -> bool:
        """The server chooses the key, and says it in its answer."""
        return "answer" in self.key.uses

    def check_against(self, kind: RecordKind, field: str) -> None:
        if self.makes_up_key and self.does != "create":
            raise ValueError(f'{field}.key uses answer, which only does = "create" may')
        if self.makes_up_key and kind.create and not any(step.names_key(kind.key) for step in kind.create):
            raise ValueError(f"{field}.key is made up by the server, so its kind's create would make another record")
        for name, key in (("key", self.key), ("to", self.to)):
            if key and key.fields is not None and key.fields != set(kind.key):
                raise ValueError(f"{field}.{name} must have {', '.join(kind.key)}, as its kind's key does")
        if self.after and (unknown := (self.after.fields or set()) - {*kind.key, *kind.fields}):
            raise ValueError(f"{field}.after names {min(unknown)}, but its kind has {', '.join(kind.fields)}")

    @model_validator(mode="after")
    def _only_a_move_has_a_destination(self) -> Self:
        if (self.does == "move") != (self.to is not None):
            raise ValueError('to and does = "move" go together')
        return self


class ToolRecipe(StrictModel):
    touches: list[Touch] = Field(min_length=1)
    read_when: Annotated[Expression, over("args")] | None = None
    dry_run: dict[str, Any] = Field(default_factory=dict)
    """The arguments which, added to a call, make it answer with what it would do."""

    @model_validator(mode="after")
    def _a_dry_run_is_a_read(self) -> Self:
        if self.dry_run and not self.read_when:
            raise ValueError("dry_run needs a read_when that is true of it")
        if not self.dry_run and any(touch.after and "dry_run" in touch.after.uses for touch in self.touches):
            raise ValueError("after uses dry_run, but the tool has none")
        return self


def is_signature(line: str) -> bool:
    """Any other line of `[schemas]` is a digest."""
    return line.startswith("(")


def _checked_line(line: str) -> str:
    if is_signature(line):
        Signature.parse(line)
    return line


_Schemas = Annotated[list[Annotated[str, AfterValidator(_checked_line)]], ONE_OR_MORE]


class Profile(StrictModel):
    """What `upstreams import` needs to know of a shipped recipe."""

    recognise: _Pattern
    """Matches the server's command or address."""
    workspace: Literal["folders", "repository"] | None = None
    """Where the server writes: in the folders that its command names, or in a git repository."""
    untried: bool = False


class Recipe(StrictModel):
    profile: Profile | None = None
    reads: list[str] = Field(default_factory=list)
    reads_by_name: bool = False
    """The tools in `reads` need no line in `schemas`."""
    reads_when: dict[str, Annotated[Expression, over("args")]] = Field(default_factory=dict)
    """Tools that the recipe can't undo, but that only read when they are given certain arguments."""
    workspace_tools: list[str] = Field(default_factory=list)
    """Tools that write only at the paths that they are given, so that a workspace can capture what they do."""
    workspace_arguments: list[str] = Field(default_factory=list)
    """Their arguments that name the folder in which they work."""
    lock: Literal["key", "upstream"] = "key"
    kinds: dict[str, RecordKind] = Field(default_factory=dict)
    """A kind comes after those that it depends on."""
    tools: dict[str, ToolRecipe] = Field(default_factory=dict)
    schemas: dict[str, _Schemas] = Field(default_factory=dict)
    """For each tool, the signatures or digests that the recipe was written for."""
    _file: Path | None = PrivateAttr(default=None)

    @property
    def file(self) -> Path | None:
        return self._file

    def fields_read_by(self, tool: str) -> set[str]:
        """Of the kinds whose records are read with it. Empty if the recipe never looks at its answer."""
        kinds = [kind for kind in self.kinds.values() if any(read.tool == tool for read in kind.read.values())]
        return {field for kind in kinds for field in kind.key + kind.fields}

    def kinds_of(self, tool: str) -> list[str]:
        touches = self.tools[tool].touches
        cascade = [other for one in touches if one.does == "delete" for other in self.kinds[one.kind].dependents]
        return list(dict.fromkeys([touch.kind for touch in touches] + cascade))

    @model_validator(mode="after")
    def _names_are_defined(self) -> Self:
        for name, kind in self.kinds.items():
            if unknown := kind.dependents.keys() - self.kinds.keys():
                raise ValueError(f"kinds.{name}.dependents: there is no kind named {min(unknown)}")
            for label, read in kind.read.items():
                if read.tool not in self.reads:
                    raise ValueError(f"kinds.{name}.read.{label}.tool: {read.tool} must be listed in reads")
        for name, tool in self.tools.items():
            if name in self.reads:
                raise ValueError(f"tools.{name}: it is also listed in reads")
            for number, touch in enumerate(tool.touches):
                if touch.kind not in self.kinds:
                    raise ValueError(f"tools.{name}.touches.{number}.kind: there is no kind named {touch.kind}")
                touch.check_against(self.kinds[touch.kind], f"tools.{name}.touches.{number}")
        return self


def load_recipe(name_or_path: str, folder: Path) -> Recipe:
    path = SHIPPED.get(name_or_path) or folder / Path(name_or_path).expanduser()
    if not path.suffix and not path.exists():
        raise ValueError(f"must be a file, or one of {', '.join(SHIPPED)}")
    recipe = read_toml(Recipe, path, "Recipe")
    recipe._file = path.absolute()
    return recipe
