"""Undo and redo of a posted review."""

from checkrein.changes.compare import ChangedSince, Conflict, after_images, keys_of, require_unchanged
from checkrein.changes.target import Images, Keys, Scope
from checkrein.errors import Refused
from checkrein.journal.records import Records
from checkrein.store.exclusive import confirm_locks
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.images import KIND, Origin
from checkrein.targets.forges.posted.reviews import Posted, PostedReviews
from checkrein.targets.forges.writing.dismissing import THREADS_STAY, dismiss, require_no_others_block_under
from checkrein.targets.forges.writing.follow_up import bring_up_to_date
from checkrein.targets.forges.writing.posting import submit
from checkrein.targets.forges.writing.withdrawing import remove, require_no_replies


def current_images(history: PostedReviews, origin: Origin, keys: Keys) -> Images:
    found: Images = {}
    for posted in history.posted:
        for shape, images in after_images(origin.records(posted)).items():
            found.setdefault(shape, {}).update(images)
    return {shape: {key: found.get(shape, {}).get(key) for key in of_shape} for shape, of_shape in keys.items()}


def restore(forge: Forge, origin: Origin, expected: Images, wanted: Images, scope: Scope) -> Records:
    """A rehearsal may have several reviews; a real restore has one."""
    history = PostedReviews(forge, origin.login)
    current = current_images(history, origin, keys_of(expected))
    reviews = wanted.get(origin.review, {})
    if any(image and expected[origin.review][key] for key, image in reviews.items()):
        raise Refused("not_undoable", "Its block was dismissed, and a forge can't take that back. Review it afresh.")
    removed = list(filter(None, (history.find(key[0]) for key, image in reviews.items() if image is None)))
    if disputed := next((one for one in removed if scope.merge and _is_a_disputed_block(one, history)), None):
        lifted = _lift_block(forge, origin, history, disputed, scope)
        expected, wanted = _without(disputed, expected), _without(disputed, wanted)
        return (restore(forge, origin, expected, wanted, scope) if wanted[origin.review] else {}) | lifted
    for posted in removed:
        require_no_replies(posted)
    # A comment that is to go and has gone is no one's work.
    left = {key: image for key, image in expected.get(origin.comment, {}).items() if current[origin.comment][key]}
    require_unchanged(expected | {origin.comment: left}, current, _describe)
    confirm_locks()
    for posted in removed:
        scope.leftovers.extend([forge.undo_leaves] if scope.rehearsal else remove(forge, posted))
        scope.leftovers.extend(posted.lasting_effects)
        scope.leftovers.extend([] if scope.rehearsal else bring_up_to_date(forge, origin.login, posted.agent, [posted]))
    records: Records = {
        shape: [(key, expected[shape][key], None) for key, image in images.items() if image is None]
        for shape, images in wanted.items()
    }
    for (review_id,) in (key for key, image in wanted.get(origin.review, {}).items() if image is not None):
        submission = origin.submission(wanted, review_id)
        if forge.pull.head.sha != submission.commit or forge.pull.state != "open":
            raise ChangedSince("Since then, the pull request has a new head or was closed. Review it afresh.")
        if submission.event == "APPROVE" and history.in_force("REQUEST_CHANGES"):
            raise ChangedSince(f"{origin.login} has requested changes there, and this approval would lift that block.")
        if not scope.rehearsal:
            posted = submit(forge, submission, review_id, origin.login)
            scope.leftovers.extend(bring_up_to_date(forge, origin.login, posted.agent))
            return origin.records(posted)
    return records


def _is_a_disputed_block(posted: Posted, history: PostedReviews) -> bool:
    state = posted.review.state
    is_lifted = state == "DISMISSED" and posted.marks.get("event") == "REQUEST_CHANGES" and not history.is_blocking
    return any(map(history.replies_to, posted.comments.values())) and (state == "REQUEST_CHANGES" or is_lifted)


def _lift_block(forge: Forge, origin: Origin, history: PostedReviews, posted: Posted, scope: Scope) -> Records:
    """All that a merge can take back without removing what people wrote."""
    review = posted.review
    require_no_others_block_under(history, review, posted.agent)
    scope.leftovers.append(f"People have answered the review, so only its block is lifted. {THREADS_STAY}")
    if any(later.id > review.id for later, _ in history.in_force("REQUEST_CHANGES")):
        scope.leftovers.append("A later review still blocks.")
    if not scope.rehearsal:
        confirm_locks()
        dismiss(forge, [review] if review.state == "REQUEST_CHANGES" else [], scope.actor)
        scope.leftovers.extend(bring_up_to_date(forge, origin.login, posted.agent))
    [(key, _, before)] = origin.records(posted)[origin.review]
    [(_, _, after)] = origin.records(posted._replace(review=review._replace(state="DISMISSED")))[origin.review]
    return {origin.review: [(key, before, after)]}


def _without(posted: Posted, images: Images) -> Images:
    return {shape: {key: one for key, one in rows.items() if key[0] != posted.id} for shape, rows in images.items()}


def _describe(conflict: Conflict) -> str:
    image = conflict.shape.image(conflict.expected or conflict.current) or {}
    name = "the review" if conflict.shape.kind == KIND else f"the comment at {image['path']}:{image['line']}"
    if conflict.current is None:
        return f"someone withdrew, deleted or rewrote {name}"
    return f"someone {'posted' if conflict.expected is None else 'edited'} {name}"
