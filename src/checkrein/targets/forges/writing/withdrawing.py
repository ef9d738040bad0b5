"""Takes a posted review off its pull request, as far as the forge allows."""

from checkrein.changes.compare import KEPT, ChangedSince
from checkrein.http_client import Rejection
from checkrein.targets.forges.api import ReadOnly
from checkrein.targets.forges.drafting.wording import withdrawal_notice
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.dismissals import WITHDRAWN
from checkrein.targets.forges.posted.reviews import Posted

_WEIGHTS = {"APPROVE": "approval", "REQUEST_CHANGES": "request for changes"}


def require_no_replies(posted: Posted) -> None:
    if posted.replies:
        who = " and ".join(dict.fromkeys(reply.author or "someone" for reply in posted.replies))
        refusal = f"Since then, {who} replied to or rewrote a comment, on {posted.replies[0].path}. {KEPT}"
        way_out = " To lift its block and keep the threads, use: checkrein review dismiss."
        raise ChangedSince(refusal + way_out * (posted.review.state == "REQUEST_CHANGES"))


def remove(forge: Forge, posted: Posted) -> list[str]:
    """Returns sentences about what stays. The body goes last, so that an interrupted removal can be finished."""
    review, still, stays = posted.review, None, ["Notifications stay sent."]
    with forge.api.in_steps():
        if forge.keeps_reviews:
            stays.insert(0, f"{forge.name} keeps the review's entry, with its text replaced and its edit history.")
        if forge.keeps_reviews and review.state in _WEIGHTS:
            try:
                forge.api.write(forge.to_dismiss(review, WITHDRAWN))
            except Rejection as rejection:
                still = _WEIGHTS[review.state]
                stays.insert(0, f"Its {still} remains, until a maintainer dismisses it. {rejection.message}")
        notice = withdrawal_notice(posted.agent, still=still)
        for request in forge.to_remove(review, list(posted.comments.values()), notice):
            try:
                forge.api.write(request)
            except Rejection as rejection:
                raise ReadOnly(rejection) if rejection.status == 403 else rejection from None
    return stays
