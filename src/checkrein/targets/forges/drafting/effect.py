"""What a verdict may do on this pull request: approve, block, or only comment, and what it takes back."""

from typing import NamedTuple

from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.reviews import PostedReviews
from checkrein.targets.forges.resources import Event, Review, login_of


class Effect(NamedTuple):
    event: Event
    outdated: list[Review]
    """The agent's own earlier blocks or approvals that contradict the verdict."""
    notes: list[str]


def effect_of(verdict: str, forge: Forge, history: PostedReviews, agent: str) -> Effect:
    contradicting = history.in_force("REQUEST_CHANGES" if verdict == "APPROVE" else "APPROVE")
    outdated = [review for review, by in contradicting if by == agent]
    if verdict == "HOLD_FOR_HUMAN":
        is_blocking = any(by == agent for _, by in history.in_force("REQUEST_CHANGES"))
        return Effect("COMMENT", outdated, ["The earlier request for changes remains."] * is_blocking)
    if verdict == "APPROVE" and len(outdated) < len(contradicting) and (outdated or forge.config.approve):
        # Approving would lift the other's block, and so would dismissing the account's last one.
        last_others = max(review.id for review, by in contradicting if by != agent)
        older = [review for review in outdated if review.id < last_others]
        return Effect(
            "COMMENT", older, ["The block remains, since another reviewer's block is under the same account."]
        )
    if verdict == "APPROVE" and not forge.config.approve:
        return Effect("COMMENT", outdated, [])
    if forge.login == login_of(forge.pull.user):
        return Effect("COMMENT", outdated, ["This is only a comment, since the pull request is this account's own."])
    return Effect("APPROVE" if verdict == "APPROVE" else "REQUEST_CHANGES", outdated, [])
