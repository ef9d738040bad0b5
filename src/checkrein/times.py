"""The one way that times are written and read: UTC, ISO 8601."""

import re
from datetime import UTC, datetime, timedelta

from checkrein.errors import BadInput

_AGE = re.compile(r"(\d{1,5})([smhd])")
_TIME_OF_DAY = re.compile(r"\d\d:\d\d(:\d\d)?")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def format_time(moment: datetime) -> str:
    """The fraction of a second is left out when it is zero."""
    return moment.astimezone(UTC).isoformat().removesuffix("+00:00") + "Z"


def parse_time(text: str) -> datetime:
    """Raises ValueError unless `text` is an ISO 8601 time with a zone."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        if moment.tzinfo is not None:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("it isn't an ISO 8601 time such as 2030-01-31T09:00:00Z") from None
    raise ValueError(f"{text!r} has no time zone; end it with Z or an offset such as +01:00")


def to_milliseconds(moment: datetime) -> datetime:
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)


def describe_age(moment: datetime, now: datetime) -> str:
    """Such as "5 min ago" or "in 3 h". Beyond a week, the date."""
    seconds = abs((now - moment).total_seconds())
    if seconds < 60:
        return "just now" if moment <= now + timedelta(seconds=5) else "in under a minute"
    if seconds >= 7 * 86400:
        return f"{moment:%Y-%m-%d}"
    length, unit = (60, "min") if seconds < 3600 else (3600, "h") if seconds < 2 * 86400 else (86400, "days")
    span = f"{seconds // length:.0f} {unit}"
    return f"{span} ago" if moment <= now else f"in {span}"


def parse_span(text: str) -> timedelta | None:
    """Such as 90m, 12h or 7d."""
    span = _AGE.fullmatch(text.strip())
    return timedelta(seconds=int(span[1]) * _UNIT_SECONDS[span[2]]) if span else None


def parse_since(text: str, name: str = "since") -> datetime:
    """A time, or an age such as 90m, 12h or 7d."""
    if (age := parse_span(text)) is not None:
        return datetime.now(UTC) - age
    try:
        return parse_time(text)
    except ValueError as error:
        raise BadInput(f"{name}: {error}. An age such as 90m, 12h or 7d works too.") from None


def parse_as_shown(text: str, name: str = "since") -> datetime:
    """For the page and the viewer, which show every time in UTC, and so must take one back without a zone."""
    now, text = datetime.now(UTC), text.strip()
    if (age := parse_span(text)) is not None:
        return now - age
    text = text.upper().removesuffix("UTC").strip()
    try:
        moment = datetime.fromisoformat(f"{now:%Y-%m-%d} {text}" if _TIME_OF_DAY.fullmatch(text) else text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise BadInput(
            f"{name.capitalize()} takes a time in UTC, such as 2030-01-31 09:00 or today's 09:00,"
            " or an age such as 90m, 12h or 7d."
        ) from None
