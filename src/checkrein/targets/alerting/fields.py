"""The types of the alert tools' arguments."""

import math
import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PlainValidator, StringConstraints, WithJsonSchema

from checkrein.times import format_time, parse_time
from checkrein.validation import StrictModel

_UNITS = {"y": 365 * 86400, "w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_DURATION = re.compile("".join(rf"(?:([0-9]{{1,15}}){unit})?" for unit in _UNITS))


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be one line of printable text")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _trimmed(text: str) -> str:
    if not text or text != text.strip():
        raise ValueError("a label's name must not be empty, or start or end with a space")
    return text


def _plain_label_name(text: str) -> str:
    if not re.fullmatch(r"(?!__)[A-Za-z_]\w*", text, re.ASCII):
        raise ValueError("a label's name has letters, digits and underscores, and starts with neither a digit nor __")
    return text


def seconds_in(duration: str) -> float:
    """Raises ValueError unless Prometheus would take it."""
    if duration == "0":
        return 0
    if not duration or not (parts := _DURATION.fullmatch(duration)):
        raise ValueError("must be a duration such as 30s, 5m or 1h30m, with its units from largest to smallest")
    seconds = sum(int(count or 0) * length for count, length in zip(parts.groups(), _UNITS.values(), strict=True))
    if seconds > 100 * _UNITS["y"]:
        raise ValueError("must be a duration of at most 100 years")
    return seconds


def _duration(text: str) -> str:
    seconds_in(text)
    return text


def _finite_number(value: object) -> object:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("must be a number")
    if abs(value) >= 2**63 or math.isnan(value):
        raise ValueError("must be a finite number below 2^63")
    return value


OneLine = Annotated[str, StringConstraints(strip_whitespace=True, max_length=300), AfterValidator(_one_line)]
Name = Annotated[OneLine, AfterValidator(_not_blank)]
Text = Annotated[str, StringConstraints(max_length=10_000)]
FilledText = Annotated[Text, AfterValidator(_not_blank)]
# Not stripped, since two names could then become one and lose a value.
LabelName = Annotated[str, StringConstraints(max_length=300), AfterValidator(_one_line), AfterValidator(_trimmed)]
PlainLabelName = Annotated[str, StringConstraints(max_length=300), AfterValidator(_plain_label_name)]
Duration = Annotated[Name, AfterValidator(_duration)]
Number = Annotated[float, PlainValidator(_finite_number), WithJsonSchema({"type": "number"})]
Time = Annotated[
    str,
    AfterValidator(lambda text: format_time(parse_time(text))),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


def optional(description: str) -> Any:
    """A field that may be left out, which isn't the same as null."""
    return Field(default_factory=lambda: None, description=description)


class ById(StrictModel):
    id: Name = Field(description="Its id, as the read tool lists it.")


class WithDryRun(StrictModel):
    dry_run: bool = Field(default=False, description="Change nothing, and only say what the effect would be.")


class Deletion(WithDryRun, ById):
    pass
