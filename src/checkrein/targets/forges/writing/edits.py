"""A person withdraws or dismisses an agent's review, which is found from the pull request alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from checkrein.changes.compare import KEPT, ChangedSince
from checkrein.changes.target import Call, Outcome, Plan, Scope, Target, Tool
from checkrein.errors import Refused
from checkrein.journal.records import Json
from checkrein.store.engine import Store
from checkrein.targets.forges.forge import LOCK_SECONDS, Forge
from checkrein.targets.forges.posted.images import KIND
from checkrein.targets.forges.posted.reviews import PostedReviews
from checkrein.targets.forges.resources import Review
from checkrein.targets.forges.writing.dismissing import THREADS_STAY, dismiss, require_no_others_block_under
from checkrein.targets.forges.writing.follow_up import bring_up_to_date
from checkrein.targets.forges.writing.withdrawing import remove, require_no_replies
from checkrein.text import counted

TOOLS = {
    "withdraw_review": Tool("withdraw_review", "Take an agent's review off a pull request.", {}, KIND),
    "dismiss_review": Tool("dismiss_review", "Lift an agent's block, and keep its threads.", {}, KIND),
}


class _Edit(NamedTuple):
    verb: str
    done: str
    summary: str
    reviews: Sequence[Review]
    would_stay: list[str]
    act: Callable[[], list[str]]
    """Returns sentences about what stays."""

    def answer(self, status: str, sentences: Sequence[str]) -> Json:
        urls, message = [review.url for review in self.reviews], " ".join(dict.fromkeys(sentences))
        return {"status": status, "summary": self.summary, "reviews": urls, "message": message}


class ReviewEdits(Target):
    """Only Checkrein's own commands use it. No agent is offered its tools."""

    name = "forges"

    def __init__(self, forge: Forge, store: Store | None = None) -> None:
        self._forge, self._store = forge, store

    def tools(self) -> Sequence[Tool]:
        return list(TOOLS.values())

    @contextmanager
    def plan(self, call: Call, scope: Scope) -> Iterator[Plan]:
        forge, given = self._forge, call.arguments
        with self._store.exclusive([forge.address.url], LOCK_SECONDS) if self._store else nullcontext():
            _ = forge.pull  # Says so plainly if there is none.
            reviews, agent = PostedReviews(forge, forge.login), given["agent"]
            if not reviews.by(agent):
                missing = f"{forge.address.title} has no review by {agent} under the login {forge.login}."
                raise Refused("not_found", f"{missing} {reviews.hint_at_other_logins(agent)}".strip())
            if call.tool == "withdraw_review":
                edit = self._withdrawal(reviews, agent, every=given["every"])
            else:
                edit = self._dismissal(reviews, agent, scope.actor, given["reason"])
            summary = f"{edit.verb.capitalize()} {edit.summary}"
            yield Plan(
                call,
                summary,
                dry_run=edit.answer(f"would_{edit.verb}", edit.would_stay) if given["dry_run"] else None,
                act=lambda: Outcome("done", summary, answer=edit.answer(edit.done, edit.act())),
            )

    def _withdrawal(self, reviews: PostedReviews, agent: str, *, every: bool) -> _Edit:
        forge, chosen = self._forge, reviews.by(agent)[::-1][: None if every else 1]
        for one in chosen:
            require_no_replies(one)
            if one.edits:
                raise ChangedSince(f"Since then, someone edited {one.review.url}. {KEPT}")
        lasting = [sentence for one in chosen for sentence in one.lasting_effects]

        def act() -> list[str]:
            with forge.api.in_steps():
                stays = [sentence for one in chosen for sentence in remove(forge, one)]
            return [*stays, *lasting, *bring_up_to_date(forge, reviews.login, agent, chosen)]

        comments = counted(sum(len(one.comments) for one in chosen), "comment")
        summary = f"{counted(len(chosen), 'review')} with {comments}, on {forge.address.title}"
        return _Edit(
            "withdraw", "withdrawn", summary, [one.review for one in chosen], [forge.undo_leaves, *lasting], act
        )

    def _dismissal(self, reviews: PostedReviews, agent: str, actor: str, reason: str) -> _Edit:
        forge, blocks = self._forge, [review for review, by in reviews.in_force("REQUEST_CHANGES") if by == agent]
        if not blocks:
            raise Refused("not_found", f"{agent} isn't blocking {forge.address.title}.")
        require_no_others_block_under(reviews, blocks[-1], agent)

        def act() -> list[str]:
            dismiss(forge, blocks, actor, reason)
            return [THREADS_STAY, *bring_up_to_date(forge, reviews.login, agent)]

        return _Edit("dismiss", "dismissed", f"{agent}'s block on {forge.address.title}", blocks, [THREADS_STAY], act)
