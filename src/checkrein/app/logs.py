"""A serving process's log, on standard error."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

from checkrein.journal.sealing import masked
from checkrein.text import storable
from checkrein.times import format_time


class _Formatter(logging.Formatter):
    """A record's `fields` become its own. An exception's text may hold anything, so only its type and stack stay."""

    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        at = format_time(datetime.fromtimestamp(record.created, UTC))
        line: dict[str, object] = {
            "at": at,
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": storable(record.getMessage().strip()),
        }
        line |= getattr(record, "fields", {})
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            line |= {
                "error": type(error).__name__,
                "stack": [f"{one.filename}:{one.lineno} {one.name}" for one in frames],
            }
        line = masked(line)
        if self._as_json:
            return json.dumps(line)
        said = [line.pop(name) for name in ("at", "level", "message")]
        return " ".join(
            [
                *(json.dumps(part)[1:-1] for part in said),
                *(f"{name}={json.dumps(value)}" for name, value in line.items()),
            ]
        )


def start_logging(form: str | None, *, requests: bool = False) -> None:
    """The default is text for a terminal, and otherwise JSON Lines. Other libraries log only their warnings."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(as_json=form == "json" if form else not sys.stderr.isatty()))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("checkrein").setLevel(logging.INFO)
    logging.getLogger("checkrein.requests").setLevel(logging.INFO if requests else logging.WARNING)
