"""What a target must offer for the gate to change it, and for undo to take the change back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from checkrein.changes.change import Change
from checkrein.compat.renamed import renamed_fields, renamed_methods
from checkrein.errors import BadInput, NotFound, Refused, Unavailable
from checkrein.journal.records import Json, Key, Records, Row, Shape, Values
from checkrein.store.engine import Store, Transaction

Keys = Mapping[Shape, Sequence[Key]]
Images = dict[Shape, dict[Key, Values | None]]
"""None stands for a key at which nothing exists."""

Status = Literal["created", "updated", "deleted", "done", "unchanged", "already_exists"]

PASSED_ON = "mcp_result"
"""The field of an outcome's answer that holds another MCP server's result, which the agent is to get as it is."""
NO_UNDO = "Its target has no way to restore a record."


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    input_schema: Json
    kind: str | None = None
    """The kind of record that the tool writes, or None for a read."""
    passed_on: bool = False
    """It is another server's tool, so it takes no `evidence` or `run`, and all of its arguments are its own."""
    key_fields: tuple[str, ...] | None = None
    """The fields that its records' keys can have, scope included, for rules on `records.*`. `*` is any field."""
    cannot_undo: str | None = None
    """Why no call of it can be taken back, as a sentence, for `policy explain`."""
    ask_because: str | None = None
    """Why every call of it waits for a person whatever policy allows, as a sentence, for `policy explain`."""
    reserved: tuple[str, ...] = ()
    """Arguments that only Checkrein's own commands may give, through `Gate.write`."""

    @property
    def writes(self) -> bool:
        return self.kind is not None


@dataclass(frozen=True, slots=True)
class Call:
    tool: str
    arguments: Json
    """Without `evidence` and `run`, which are the gate's."""


@dataclass(frozen=True, slots=True)
class Scope:
    """For whom a target is working, and inside what."""

    actor: str
    store: Transaction | None = None
    """The transaction that a local target works in. A remote target gets none."""
    change_id: int | None = None
    """Given to a remote target as it applies or restores, so that it can leave a marker for `settle`."""
    rehearsal: bool = False
    """A remote target's `restore` must make its checks and keep nothing. The store rolls a local one back."""
    leftovers: list[str] = field(default_factory=list)
    """A remote target's `restore` adds a sentence for whatever it leaves, or would leave, in place."""
    merge: bool = False
    """The person asked `restore` to keep others' later work where it can, rather than refuse."""
    skip_conflicts: bool = False
    """The person wants all that can be restored, so it is worth finding out which records a refusal is about."""
    values: Mapping[str, str] = field(default_factory=dict)
    """What the person gave for fields that records must have now and didn't then, if the target `takes_values`."""

    @property
    def agent(self) -> str:
        return self.actor.removeprefix("agent:")

    @property
    def transaction(self) -> Transaction:
        if self.store is None:
            raise TypeError("Only a local target works inside the store's transaction.")
        return self.store


@renamed_fields(look_outside="dry_run_extra")
@dataclass(frozen=True, slots=True)
class Plan:
    call: Call
    summary: str
    preview: Records | None = None
    """None if the records can't be known beforehand. It is journaled before a remote `apply`, so no crash loses it."""
    cannot_undo: str | None = None
    """Why this call couldn't be taken back, as a sentence."""
    state: Any = None
    """Whatever else the target's `apply` needs."""
    exact: bool = False
    """The preview is the very change that a remote `apply` commits."""
    subject: str | None = None
    """Journaled before a remote `apply`, for `settle` to find the call by."""
    ask_because: str | None = None
    """Why a person must approve this call even if policy allows it, as a sentence."""
    cannot_wait: str | None = None
    """Why this call couldn't be made later, as a sentence. It is then refused rather than held."""
    dry_run: Json | None = None
    """The answer to a call that only asks what it would do. Such a call is neither applied nor journaled."""
    dry_run_extra: Callable[[], Json] = dict
    """More for a local dry run's answer. It is called after the store's transaction, so it may ask other services."""
    volatile: Mapping[Shape, Sequence[str]] | None = None
    """The fields, and parts of new keys, that are made up afresh each time: generated ids, clocks, random defaults.

    An approved call must match its preview in all else. With None, they are found by planning the call twice.
    """
    act: Callable[[], "Outcome"] | None = None
    """Makes the change, for a target with no `apply` of its own."""
    needs_connection: str | None = None
    """Why only the agent's own connection can make this call, as a sentence. Once that closes, it can't be approved."""


@dataclass(frozen=True, slots=True)
class Outcome:
    status: Status
    summary: str
    records: Records = field(default_factory=dict)
    """A remote target leaves them empty if they are the plan's preview."""
    answer: Json = field(default_factory=dict)
    """What the agent is told, beside the status and the change's id."""
    subject: str | None = None
    """The id of the one thing changed, for the target's `list_fields`."""
    cannot_undo: str | None = None
    """Why it turned out that the change can't be taken back, as a sentence. The preview then stands for nothing."""
    message: str | None = None
    """Kept with the change, for an agent that won't get `answer`."""

    @property
    def changed(self) -> bool:
        return self.status not in ("unchanged", "already_exists")


class Sides(NamedTuple):
    """One record in a three-way merge."""

    expected: Values
    current: Values
    wanted: Values


class Restorer(Protocol):
    """The part of a target that an undo needs."""

    def read(self, keys: Keys, scope: Scope) -> Images: ...

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records: ...


@renamed_methods(presume="unlisted_tool")
class ToolSource(ABC):
    local: bool = False
    """Whether it lives in the store, so that its writes and their journal entries commit together."""
    offered: bool = True
    """Whether agents get its tools. People's edits, approvals and undo work either way."""

    @abstractmethod
    def tools(self) -> Sequence[Tool]: ...

    def query(self, call: Call, scope: Scope) -> Json:
        """Answer a read tool."""
        raise NotFound(f"{call.tool} isn't a tool that reads.")

    def unlisted_tool(self, glob: str) -> Tool | None:
        """A stand-in for a tool of such a name, if this may have one that is only known once it is connected."""
        return None

    def kinds(self) -> set[str]:
        return {tool.kind for tool in self.tools() if tool.kind}


class Reversible:
    """What undo, merge, redo and rewind need. A target without `restore` has all its writes held for a person."""

    takes_values: bool = False
    """Its `restore` reads `scope.values`, and refuses any that it has no use for."""
    rehearsal_group: str | None = None
    """Targets that can write the same records share a name here. The `rehearsal` of any must then stand in for all."""
    honours_rehearsal: bool = False
    """Its `restore` is known to keep nothing under `scope.rehearsal`, so a dry run needn't read it back to see."""

    def read(self, keys: Keys, scope: Scope) -> Images:
        """The present image at each key."""
        raise Unavailable("Its target can't read its records back.")

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        """Lock, call `require_unchanged`, write `wanted`, and return what was written."""
        raise Refused("not_undoable", NO_UNDO)

    def rehearsal(self, scope: Scope) -> AbstractContextManager[Restorer] | None:
        """A stand-in on which to try a series of restores, each on the result of the last, and keep none.

        Without one, a rewind plays them on a copy of the images, and rehearses their net effect.
        """
        return None

    def may_overlap(self, shape: Shape, key: Key, other: Key) -> bool:
        """Whether a write at one of two keys may show at the other, which such a copy can't foresee."""
        return False

    def as_configured(self, shape: Shape) -> Shape:
        """A journaled shape, with the fields that have been made ignored or secret since."""
        return shape

    def merge_record(self, shape: Shape, key: Key, sides: Sides, scope: Scope) -> Values | None:
        """An image that has both sides' edits to one field, such as a text merged by lines. None if they clash."""
        return None

    def also_skipped(self, skipped: Keys, expected: Images, wanted: Images, scope: Scope) -> Keys:
        """The records that a partial undo must leave besides `skipped`, such as those that depend on them."""
        return {}

    def is_trail(self, shape: Shape) -> bool:
        """Such records only note the change, as audit rows do. No undo touches them, so a partial one counts none."""
        return False


class Settling:
    def settle(self, change: Change) -> Outcome | Literal["failed"] | None:
        """What became of a call with no known result, or None if that can't be told."""
        return None


@renamed_methods(concealer="redactor")
class Redacting:
    def redactor(self, call: Call, preview: Records | None) -> Callable[[str], str] | None:
        """What hides this call's secrets in any text, if it has some that don't look like credentials."""
        return None


class Label(NamedTuple):
    group: str
    """The table or folder under which a record is listed and counted."""
    name: str


def remark(
    text: str | None = None,
    *,
    tone: Literal["plain", "quiet", "good", "waiting", "warning", "bad"] = "plain",
    detail: str | None = None,
    link: str | None = None,
    topic: str = "Note",
    items: Sequence[str] = (),
) -> Json:
    """What every door shows of a change: a few words for the list, and a sentence and `items` for its own view."""
    return {"text": text, "tone": tone, "detail": detail, "link": link, "topic": topic, "items": list(items)}


class Presenting:
    """The doors know no target's fields. They show the `remarks` in either kind of fields, each made by `remark`."""

    def layout(self, shape: Shape) -> Literal["fields", "grid", "tree"]:
        """One record at a time, field by field; as the rows of one table; or as files in their folders."""
        return "fields"

    def record_label(self, shape: Shape, key: Key, image: Json) -> Label:
        """`key` and `image` are masked. Only in a tree may the group differ between the records of one shape."""
        name = " / ".join(str(part) for part in key if part is not None)
        return Label(" / ".join(value for _, value in shape.scope), f"{shape.kind.replace('_', ' ')} {name}")

    def readable(self, shape: Shape, values: Values) -> Values:
        """An image with the text of whatever it only refers to. It is asked only about the records that are shown."""
        return values

    def list_fields(self, transaction: Transaction, changes: Sequence[Change]) -> Mapping[int, Json]:
        """Fields of this target's own for the list, by change id, at a cost that doesn't grow with their number."""
        return {}

    def approval_fields(self, rows: Sequence[tuple[Shape, Row]]) -> Json:
        """What else the approver of a call with this preview should see. No transaction is open."""
        return {}


@dataclass(frozen=True, slots=True)
class Part:
    """One of the things that a call does, such as one command of a shell's line."""

    forms: Sequence[Json]
    """The arguments of a call that would do only this, in each way to write it. A rule fits if it fits any."""
    guesses: Sequence[Json] = ()
    """More of them, which only an ask or a deny can fit."""
    default: tuple[Literal["ask", "deny"], str] | None = None
    """The target's own decision and reason. An ask holds where no rule fits, and a deny holds over every rule."""
    records: Records | None = None
    """What it will change, as far as rules need to know."""


class PolicyHints:
    """What lets policy judge a call by what it does, however it is written."""

    def parts(self, call: Call, own_files: Sequence[Path]) -> Sequence[Part]:
        """If a call has any, policy judges each by itself, and the strictest decision holds."""
        return ()

    def spellings(self, call: Call) -> Mapping[str, Sequence[str | tuple[str, ...]]]:
        """Other ways to write an argument, by its name. A deny or ask matches any of them, and an allow needs all.

        A tuple holds synonyms, and fits if any of them does.
        """
        return {}

    def path_bases(self, call: Call) -> Sequence[Path] | None:
        """The folders on this machine from which a relative path in the call may start."""
        return None

    def own_files(self) -> Sequence[Path]:
        """Files that decide what the target does, which no agent's call may name."""
        return ()


class Target(ToolSource, Reversible, Settling, Redacting, Presenting, PolicyHints):
    """It needs only `tools` and `plan`. Each other ability is one small class above, whose methods it may override.

    Any method may raise `BadInput`, `Refused` or `Unavailable`, which means that nothing was changed.
    After `ResultUnknown` or any other exception from a remote target, the result is unknown.
    """

    name: str
    """Journaled with each change, and how undo finds the target again."""
    applied_by_caller: bool = False
    """Its agents act by themselves, between `Gate.begin` and `Gate.finish`. Most of such calls only look."""

    @abstractmethod
    def plan(self, call: Call, scope: Scope) -> AbstractContextManager[Plan]:
        """Validate the call and work out its effect. Locks may be held until the block ends; nothing else may stay."""

    def with_store(self, store: Store) -> "Target":
        """The target as one installation uses it, for a target that needs the store's locks."""
        return self

    def apply(self, plan: Plan, scope: Scope) -> Outcome:
        """Act, once, inside the block of `plan`. By default this calls the plan's `act`."""
        if plan.act is None:
            raise BadInput(f"{plan.call.tool} is applied by its caller, who calls begin and then finish.")
        return plan.act()


def is_reversible(target: Target) -> bool:
    return getattr(target.restore, "__func__", None) is not Reversible.restore


@contextmanager
def reading(store: Store, source: ToolSource, actor: str) -> Iterator[Scope]:
    """The scope of a read: a snapshot of the store for a source that lives in it, and no transaction for another."""
    with store.read() if source.local else nullcontext() as transaction:
        yield Scope(actor, transaction)
