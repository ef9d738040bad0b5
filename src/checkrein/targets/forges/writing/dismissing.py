"""Lifts a disputed block, and leaves the review and its threads where they are."""

from collections.abc import Sequence

from checkrein.errors import Refused
from checkrein.http_client import Rejection
from checkrein.review.reports.markup import inert
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.markers import marker
from checkrein.targets.forges.posted.reviews import PostedReviews
from checkrein.targets.forges.resources import Review
from checkrein.text import shortened

THREADS_STAY = "The comments and their replies stay, and the blocking findings won't be posted or block again."


def require_no_others_block_under(reviews: PostedReviews, review: Review, agent: str) -> None:
    """A forge counts only an account's last block, so dismissing that one lifts them all."""
    blocks = reviews.in_force("REQUEST_CHANGES")
    if blocks and blocks[-1][0].id == review.id and any(by != agent for _, by in blocks):
        raise Refused(
            "not_allowed",
            f"Another reviewer also blocks under the account {reviews.login}, and this would lift its block too. "
            "Dismiss that one first, or resolve the disputed threads and run the review again.",
        )


def dismiss(forge: Forge, reviews: Sequence[Review], actor: str, reason: str = "") -> None:
    person = actor.removeprefix("person:")
    message = f"Dismissed through Checkrein by {inert(person)}. {inert(shortened(reason, 2000))}".strip()
    with forge.api.in_steps():
        for review in reviews:
            try:
                forge.api.write(forge.to_dismiss(review, f"{message} {marker('dismissed', by=person)}"))
            except Rejection as rejection:
                if rejection.status not in (403, 404):
                    raise
                raise Refused(
                    "not_allowed",
                    "The token isn't allowed to dismiss reviews there. On Gitea, and on a protected branch at GitHub, "
                    f"that usually takes a repository administrator. {rejection.message}",
                ) from None
