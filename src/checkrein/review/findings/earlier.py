"""What a reviewer says about the findings of earlier reviews."""

from collections.abc import Iterable, Iterator
from typing import Literal

from checkrein.review.findings.answers import json_values

FollowUp = Literal["stands", "gone", "plausible", "refuted"]
"""What the reviewer (the first two) or the validator said of an earlier finding."""


def read_follow_ups(text: str) -> Iterator[tuple[str, FollowUp]]:
    """From `{"findings": […], "earlier": [{"id": …, "status": …}]}`. Any other status counts as silence."""
    for value in json_values(text.strip())[0]:
        listed = value.get("earlier") if isinstance(value, dict) else None
        for one in listed if isinstance(listed, list) else ():
            status = str(one.get("status")).strip().lower() if isinstance(one, dict) else None
            if status in ("stands", "gone"):
                yield str(one.get("id")), "stands" if status == "stands" else "gone"


def combined(follow_ups: Iterable[tuple[str, FollowUp]]) -> dict[str, FollowUp]:
    """Where answers disagree, the finding stands."""
    by_id: dict[str, FollowUp] = {}
    for finding_id, said in follow_ups:
        if by_id.get(finding_id) != "stands":
            by_id[finding_id] = said
    return by_id
