"""Lifts a disputed block, and leaves the review and its threads where they are."""

from collections.abc import Sequence

from checkrein.errors import Refused
from checkrein.http_client import Rejection
from checkrein.review.reports.markup import inert
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.markers import marker
from checkrein.targets.forges.resources import Review

THREADS_STAY = "Its comments and their replies stay, and its blocking findings won't be posted or block again."


def dismiss(forge: Forge, reviews: Sequence[Review], person: str | None, reason: str = "") -> None:
    """`person` is who asked, if the token isn't their own."""
    message = f"Dismissed through Checkrein{f' by {inert(person)}' if person else ''}. {inert(reason)}".strip()
    message += f" {marker('dismissed', by=person)}" if person else ""
    with forge.api.in_steps():
        for review in reviews:
            try:
                forge.api.write(forge.to_dismiss(review, message))
            except Rejection as rejection:
                if rejection.status not in (403, 404):
                    raise
                raise Refused(
                    "not_allowed",
                    "The token isn't allowed to dismiss reviews there. On Gitea, and on a protected branch at GitHub, "
                    f"that usually takes a repository administrator. {rejection.message}",
                ) from None
