"""The `submit_review` tool's arguments."""

from functools import cache
from typing import Any

from pydantic import Field

from checkrein.changes.arguments import input_schema
from checkrein.changes.target import Tool
from checkrein.targets.forges.drafting.gated import GatedReview
from checkrein.targets.forges.posted.images import KIND
from checkrein.validation import StrictModel

NAME = "submit_review"
MAX_FINDINGS = 1000

_FINDING: dict[str, Any] = {
    "type": "object",
    "properties": {
        "id": {"type": "string"},
        "path": {"type": "string", "description": "Leave it out for a finding about the whole change."},
        "line": {"type": "integer", "description": "In the new file, or for LEFT the old. The last of a range."},
        "start_line": {"type": "integer"},
        "side": {"type": "string", "enum": ["RIGHT", "LEFT"]},
        "severity": {"type": "string", "enum": ["blocking", "advisory"]},
        "message": {"type": "string"},
        "quote": {"type": "string", "description": "The faulty code, copied exactly. It corrects a wrong line."},
        "replacement": {"type": "string", "description": "Code to put in place of the quote, which is whole lines."},
    },
    "required": ["severity", "message"],
}


class _About(StrictModel):
    pull_request: str = Field(description="The pull request's URL.")
    commit: str = Field(pattern="^[0-9a-fA-F]{7,64}$", description="The hash of the commit that you reviewed.")
    dry_run: bool | None = Field(default=None, description="Show what would be sent, and post nothing.")


class FromAgent(_About):
    findings: list[Any] = Field(
        max_length=MAX_FINDINGS, description="Empty if you found nothing.", json_schema_extra={"items": _FINDING}
    )


class FromCommandLine(_About):
    """Whoever runs the command holds the token, and has run the gate on a checkout."""

    gated: GatedReview
    merged: str | None = Field(default=None, pattern="^[0-9a-f]{40,64}$")
    """The commit's second parent, if it is a merge."""
    api_url: str | None = Field(default=None, pattern=r"^https?://[^\s@?#]+$")
    login: str | None = None
    approve: bool = False


@cache
def review_tool() -> Tool:
    about = (
        "Review a pull request. Your findings are put on the right lines, those about untouched code are set aside, "
        "the verdict is computed from the rest, and one review is posted. A person can take it back."
    )
    # An agent can't bring a verdict of its own, or with it reach a repository that isn't configured.
    return Tool(NAME, about, input_schema(FromAgent), KIND, reserved=("gated",))
