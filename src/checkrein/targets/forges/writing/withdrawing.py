"""Takes a posted review off its pull request, as far as the forge allows."""

from typing import Any

from checkrein.changes.compare import KEPT, ChangedSince
from checkrein.errors import Refused
from checkrein.http_client import Rejection
from checkrein.targets.forges.api import ReadOnly
from checkrein.targets.forges.drafting.wording import epitaph
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.reviews import Posted, PostedReviews
from checkrein.text import counted

_WEIGHTS = {"APPROVE": "approval", "REQUEST_CHANGES": "request for changes"}


def withdraw(forge: Forge, agent: str, *, every: bool, dry_run: bool) -> dict[str, Any]:
    """The agent's last review, or all of them, found and checked from the pull request alone."""
    _ = forge.pull
    posted = PostedReviews(forge, forge.login).by(agent)[::-1]
    chosen = posted if every else posted[:1]
    if not chosen:
        raise Refused("not_found", f"{forge.address.title} has no review by {agent} under the login {forge.login}.")
    for one in chosen:
        require_no_replies(one)
        if one.edits:
            raise ChangedSince(f"Since then, someone edited {one.review.url}. {KEPT}")
    stays = [forge.undo_leaves]
    if not dry_run:
        with forge.api.in_steps():
            stays = list(dict.fromkeys(sentence for one in chosen for sentence in remove(forge, one)))
    stays += {sentence for one in chosen for sentence in one.lasting_effects}
    comments = sum(len(one.comments) for one in chosen)
    return {
        "status": "would_withdraw" if dry_run else "withdrawn",
        "summary": f"{counted(len(chosen), 'review')} with {counted(comments, 'comment')}, on {forge.address.title}",
        "reviews": [one.review.url for one in chosen],
        "message": " ".join(stays),
    }


def require_no_replies(posted: Posted) -> None:
    if posted.replies:
        who = " and ".join(dict.fromkeys(reply.author or "someone" for reply in posted.replies))
        raise ChangedSince(f"Since then, {who} replied to or rewrote a comment, on {posted.replies[0].path}. {KEPT}")


def remove(forge: Forge, posted: Posted) -> list[str]:
    """Returns sentences about what stays. The body goes last, so that an interrupted removal can be finished."""
    review, still, stays = posted.review, None, ["Notifications stay sent."]
    with forge.api.in_steps():
        if forge.keeps_reviews:
            stays.insert(0, f"{forge.name} keeps the review's entry, with its text replaced and its edit history.")
        if forge.keeps_reviews and review.state in _WEIGHTS:
            try:
                forge.api.write(forge.to_dismiss(review, "The review was withdrawn."))
            except Rejection as rejection:
                still = _WEIGHTS[review.state]
                stays.insert(0, f"Its {still} remains, until a maintainer dismisses it. {rejection.message}")
        last_words = epitaph(posted.marks.get("agent", ""), still=still)
        for request in forge.to_remove(review, list(posted.comments.values()), last_words):
            try:
                forge.api.write(request)
            except Rejection as rejection:
                raise ReadOnly(rejection) if rejection.status == 403 else rejection from None
    return stays
