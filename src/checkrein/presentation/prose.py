"""The API's messages are also for terminals and agents. These are the same sentences for someone at the page."""

import errno
import json
import re
from contextlib import suppress

from checkrein.journal.records import Json
from checkrein.presentation.cells import as_text

_ACTORS = {"policy:switch_off_after_refusals": "policy, after too many refusals"}
_PREFIX = re.compile(r"(?<![\w/\"'])(?:person|agent|server):(?=\w)")
_ERRNO = re.compile(rf"\[(?:Errno|WinError) -?\d+\] ?|\b(?:{'|'.join(errno.errorcode.values())}): ")
_DRIVER = re.compile(r"connection failed: (?:connection to server .+? failed: )?(?:FATAL: +)?")
_OBJECT = re.compile(r'\{"[^{}]*\}')
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z])")
_FOR_A_TERMINAL = re.compile(r"\b(?:(?:undo|redo) \d+|with|[Aa]dd) --[a-z]|^See: checkrein ")
_FOR_AN_AGENT = re.compile(
    r"(?:[Aa]sk|[Tt]ell) (?:a|the) person|^Call (?:again|\w+_\w+)|^List the tools|^Don't repeat it|^Naming another run"
)
_AN_INSTRUCTION = re.compile(
    r"(?:(?:If|To|Once) [^,]+, )?(?:Ask|Call|Do|Don't|Give|Join|Make|Name|Narrow|Put|Review|See|Send|Stop|Tell|Try"
    r"|Update|Use|Wait|Work|Write|Disable|Read tools)\b",
    re.IGNORECASE,
)
_EVENTS = {
    "called": "Called",
    "done": "Made",
    "approval_given": "Approved",
    "content_removed": "Its stored content was removed",
    "person_edited": "Edited",
    "unknown": "Its result became unknown",
    "failed": "It failed",
    "restore_failed": "An undo or redo was tried",
    "records_erased": "Its records were erased",
    "held": "Asked for",
}


def who(actor: str) -> str:
    return _ACTORS.get(actor) or actor.partition(":")[2] or actor


def for_page(message: str) -> str:
    first, *rest = _SENTENCE_END.split(message)
    kept = [sentence for sentence in rest if not (_FOR_A_TERMINAL.search(sentence) or _FOR_AN_AGENT.search(sentence))]
    text = " ".join([first, *kept])
    for actor, words in _ACTORS.items():
        text = text.replace(actor, words)
    text = _DRIVER.sub("", text).replace(" under ignore.", " under ignore in the configuration.")
    return _OBJECT.sub(_in_words, _ERRNO.sub("", _PREFIX.sub("", text)))


def without_advice(refusal: str) -> str:
    """Why an agent was refused, less what it was told to do about it."""
    first, *rest = _SENTENCE_END.split(refusal)
    return " ".join([first, *(sentence for sentence in rest if not _AN_INSTRUCTION.match(sentence))])


def event_in_words(event: Json) -> str:
    words = _EVENTS.get(event["event"]) or event["event"].replace("_", " ").capitalize()
    if event["event"] in ("unknown", "failed"):
        return words
    then = ", and held for a person" if event["event"] == "held" else ""
    return f"{words}{', merged with later edits,' * event['merged']} by {who(event['by'])}{then}"


def undone_edits(events: list[Json]) -> set[str]:
    """Of a history, newest first. An undo that was itself undone has put its edit back."""
    undone: set[str] = set()
    for event in events:
        if event["undoes"] and event["seq"] not in undone:
            undone.add(event["undoes"])
    return undone


def _in_words(found: re.Match[str]) -> str:
    with suppress(ValueError):
        return f"({', '.join(f'{name} {as_text(value, None)}' for name, value in json.loads(found[0]).items())})"
    return found[0]
