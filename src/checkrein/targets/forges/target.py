"""Pull requests as a target: a posted review is a change."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Literal, NamedTuple, TypeVar

import msgspec

from checkrein.changes.change import Change
from checkrein.changes.target import Call, Images, Keys, Outcome, Plan, Scope, Target, Tool, remark
from checkrein.errors import NotFound, Refused
from checkrein.journal.records import Json, Records, Shape
from checkrein.journal.sealing import to_json
from checkrein.review.checkout import Snapshot
from checkrein.review.gate import gate_review
from checkrein.review.reports.data import as_json
from checkrein.review.verdict import Report
from checkrein.store.engine import Store, Transaction
from checkrein.store.exclusive import confirm_locks
from checkrein.targets.forges.address import PullAddress
from checkrein.targets.forges.config import ForgeConfig, forge_for
from checkrein.targets.forges.connecting import FORGES, open_forge
from checkrein.targets.forges.drafting.draft import Draft
from checkrein.targets.forges.drafting.gated import GatedReview
from checkrein.targets.forges.drafting.reviewed import ReviewedCommit
from checkrein.targets.forges.forge import LOCK_SECONDS, Forge
from checkrein.targets.forges.posted.images import Origin
from checkrein.targets.forges.posted.reviews import STAYS_LIFTED, Posted, PostedReviews
from checkrein.targets.forges.tool import NAME, FromAgent, FromCommandLine, review_tool
from checkrein.targets.forges.writing.follow_up import follow_up
from checkrein.targets.forges.writing.posting import dismiss_outdated, post, requests_of
from checkrein.targets.forges.writing.restoring import current_images, restore
from checkrein.text import counted
from checkrein.validation import parse

Of = TypeVar("Of")

IN_FLIGHT = timedelta(minutes=5)
"""How long after it was sent a review might still appear."""
MOST_FILES_FETCHED = 200

_VERBS = {"APPROVE": "Approved", "REQUEST_CHANGES": "Requested changes on"}


class _Subject(NamedTuple):
    origin: Origin
    review_id: str
    lifts: bool


class _Planned(NamedTuple):
    draft: Draft
    answer: Json


class Reviews(Target):
    name = "forges"
    honours_rehearsal = True

    def __init__(self, configs: Mapping[str, ForgeConfig], store: Store) -> None:
        self._configs, self._store, self.offered = configs, store, bool(configs)

    def tools(self) -> Sequence[Tool]:
        return [review_tool()]

    def query(self, call: Call, scope: Scope) -> Json:
        raise NotFound(f"{NAME} is the only tool for reviews.")

    @contextmanager
    def plan(self, call: Call, scope: Scope) -> Iterator[Plan]:
        is_gated = "gated" in call.arguments
        asked = parse(FromCommandLine, call.arguments) if is_gated else parse(FromAgent, call.arguments)
        address = PullAddress.of(asked.pull_request)
        with self._store.exclusive([address.url], LOCK_SECONDS), self._open_for(asked, address) as forge:
            merged = asked.merged if isinstance(asked, FromCommandLine) else None
            reviewed, answer = ReviewedCommit(forge, asked.commit, merged), {}
            if isinstance(asked, FromAgent):
                report = _gate(forge, reviewed, asked)
                gated, answer = GatedReview.of(report), _told(report)
            else:
                gated = asked.gated
            draft = Draft(forge, reviewed, gated, scope.agent)
            origin, requests = Origin(address.url, forge.api.url, forge.login), requests_of(draft)
            answer |= _assessed(draft)
            shown = [{"method": one.method, "url": forge.api.url_of(one), "body": one.body} for one in requests]
            yield Plan(
                call,
                _summary(draft, draft.effect.event, len(draft.inline)),
                {} if draft.is_repeat else origin.planned(draft.id, draft.submission()),
                state=_Planned(draft, answer),
                exact=not requests,
                volatile={origin.review: ("url",)},
                subject=to_json(_Subject(origin, draft.id, bool(draft.effect.outdated))),
                dry_run=answer | {"requests": shown} if asked.dry_run else None,
            )

    def apply(self, plan: Plan, scope: Scope) -> Outcome:
        draft, answer = plan.state
        origin, _, lifts = _subject_in(plan.subject)
        confirm_locks()
        if draft.is_repeat:
            dismissed, notes = dismiss_outdated(draft, draft.effect.event)
            message = " ".join(["The pull request already has this review.", *notes, *follow_up(draft)])
            answer |= {"message": message}
            if not dismissed:
                return Outcome("already_exists", plan.summary, answer=answer, message=message)
            summary = f"Dismissed an earlier review of {draft.forge.address.title}"
            return Outcome("done", summary, answer=answer, message=message, cannot_undo="A dismissal is final.")
        posted, notes = post(draft)
        message = " ".join([*draft.doubts[:1], *draft.effect.notes, *notes])
        origin = origin._replace(login=posted.review.author)
        review = {"url": posted.review.url, "state": posted.review.state, "inline_comments": len(posted.comments)}
        return Outcome(
            "created",
            _summary(draft, posted.review.state, len(posted.comments)),
            _as_posted(origin, posted),
            answer | {"review": review, "message": message},
            subject=to_json(_Subject(origin, draft.id, lifts)),
            message=message or None,
        )

    def settle(self, change: Change) -> Outcome | Literal["failed"] | None:
        origin, review_id, lifts = _subject_in(change.subject)
        if not change.record_count:
            return None if lifts else Outcome("unchanged", change.summary)
        with self._open(origin) as forge:
            if posted := PostedReviews(forge, origin.login).find(review_id):
                return Outcome("created", change.summary, _as_posted(origin, posted), subject=change.subject)
        return "failed" if datetime.now(UTC) - (change.decided_at or change.at) > IN_FLIGHT else None

    def read(self, keys: Keys, scope: Scope) -> Images:
        images: Images = {}
        for origin in {Origin.of(shape) for shape in keys}:
            with self._open(origin) as forge:
                images |= current_images(PostedReviews(forge, origin.login), origin, _at(origin, keys))
        return images

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        records: Records = {}
        for origin in {Origin.of(shape) for shape in expected}:
            with ExitStack() as held:
                if not scope.rehearsal:
                    held.enter_context(self._store.exclusive([origin.pull_request], LOCK_SECONDS))
                forge = held.enter_context(self._open(origin))
                records |= restore(forge, origin, _at(origin, expected), _at(origin, wanted), scope)
        return records

    def also_skipped(self, skipped: Keys, expected: Images, wanted: Images, scope: Scope) -> Keys:
        """A review and its comments go together or not at all."""
        reviews = {key[0] for keys in skipped.values() for key in keys}
        return {shape: [key for key in images if key[0] in reviews] for shape, images in expected.items()}

    def list_fields(self, transaction: Transaction, changes: Sequence[Change]) -> Mapping[int, Json]:
        fields: dict[int, Json] = {}
        for change in (change for change in changes if change.subject):
            origin, _, lifts = _subject_in(change.subject)
            leaves = FORGES[PullAddress.of(origin.pull_request).kind].undo_leaves
            leaves += f" {STAYS_LIFTED}" * lifts
            stays = f"After an undo: {leaves}"
            remarks = [] if change.undone_by else [remark(detail=stays, topic="Stays")]
            fields[change.id] = {"undo_leaves": stays, "remarks": remarks}
        return fields

    def _open_for(self, asked: FromAgent | FromCommandLine, address: PullAddress) -> Forge:
        config = forge_for(self._configs, address)
        if isinstance(asked, FromCommandLine):
            return open_forge(address, config, api_url=asked.api_url, login=asked.login, approve=asked.approve)
        if config is None:
            known = ", ".join(f"{one.url}/{glob}" for one in self._configs.values() for glob in one.repositories)
            raise Refused("not_allowed", f"{address.url} isn't in a repository that you may review: {known or 'none'}.")
        return open_forge(address, config)

    def _open(self, origin: Origin) -> Forge:
        address = PullAddress.of(origin.pull_request)
        config = forge_for(self._configs, address)
        return open_forge(address, config, api_url=None if config and config.api_url else origin.api_url)


def _gate(forge: Forge, reviewed: ReviewedCommit, asked: FromAgent) -> Report:
    fetched = count()

    def fetch(path: str) -> bytes | None:
        return forge.file(reviewed.commit or reviewed.head, path) if next(fetched) < MOST_FILES_FETCHED else None

    return gate_review(reviewed.diff, asked.findings, root=Snapshot(fetch))


def _told(report: Report) -> Json:
    """What became of each finding, without the text that the agent sent."""
    told = as_json(report)
    findings = [{name: one[name] for name in one if name not in ("message", "quote")} for one in told["findings"]]
    return told | {"findings": findings}


def _assessed(draft: Draft) -> Json:
    counts = draft.assessment.counts
    named = ("id", "status", "dismissed_by", "path", "line", "severity")
    return {
        "verdict": draft.verdict,
        "doubts": draft.doubts,
        "already_posted": counts["repeat"],
        "already_dismissed": counts["dismissed"],
        "already_seen": counts["already_seen"],
        "earlier": [{name: getattr(one, name) for name in named} for one in draft.assessment.earlier],
    }


def _as_posted(origin: Origin, posted: Posted) -> Records:
    """A reply that came before it was read back is still someone else's."""
    return origin.records(posted._replace(replies=[]))


def _summary(draft: Draft, state: str, inline: int) -> str:
    where = draft.forge.address.title
    if draft.is_repeat:
        return f"{where} already has this review ({draft.verdict})"
    verb = _VERBS.get(state, f"Commented {draft.verdict} on")
    return f"{verb} {where}, with {counted(inline, 'inline comment')}"


def _subject_in(subject: str | None) -> _Subject:
    return msgspec.json.decode(subject or "", type=_Subject)


def _at(origin: Origin, by_shape: Mapping[Shape, Of]) -> dict[Shape, Of]:
    return {shape: value for shape, value in by_shape.items() if Origin.of(shape) == origin}
