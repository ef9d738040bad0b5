"""Undo and redo of a posted review."""

from checkrein.changes.compare import ChangedSince, Conflict, after_images, keys_of, require_unchanged
from checkrein.changes.target import Images, Keys, Scope
from checkrein.journal.records import Records
from checkrein.store.exclusive import confirm_locks
from checkrein.targets.forges.forge import Forge
from checkrein.targets.forges.posted.images import KIND, Site
from checkrein.targets.forges.posted.reviews import PostedReviews
from checkrein.targets.forges.writing.posting import submit
from checkrein.targets.forges.writing.withdrawing import remove, require_no_replies


def current_images(history: PostedReviews, site: Site, keys: Keys) -> Images:
    found: Images = {}
    for posted in history.posted:
        for shape, images in after_images(site.records(posted)).items():
            found.setdefault(shape, {}).update(images)
    return {shape: {key: found.get(shape, {}).get(key) for key in of_shape} for shape, of_shape in keys.items()}


def restore(forge: Forge, site: Site, expected: Images, wanted: Images, scope: Scope) -> Records:
    """A rehearsal may have several reviews; a real restore has one."""
    history = PostedReviews(forge, site.login)
    current = current_images(history, site, keys_of(expected))
    removed = [history.find(key[0]) for key, image in wanted.get(site.review, {}).items() if image is None]
    for posted in filter(None, removed):
        require_no_replies(posted)
    # A comment that is to go and has gone is no one's work.
    left = {key: image for key, image in expected.get(site.comment, {}).items() if current[site.comment][key]}
    require_unchanged(expected | {site.comment: left}, current, _describe)
    confirm_locks()
    for posted in filter(None, removed):
        scope.leftovers.extend([forge.undo_leaves] if scope.rehearsal else remove(forge, posted))
        scope.leftovers.extend(posted.lasting_effects)
    records: Records = {
        shape: [(key, expected[shape][key], None) for key, image in images.items() if image is None]
        for shape, images in wanted.items()
    }
    for (review_id,) in (key for key, image in wanted.get(site.review, {}).items() if image is not None):
        submission = site.submission(wanted, review_id)
        if forge.pull.head.sha != submission.commit or forge.pull.state != "open":
            raise ChangedSince("Since then, the pull request has a new head or was closed. Review it afresh.")
        if submission.event == "APPROVE" and history.in_force("REQUEST_CHANGES"):
            raise ChangedSince(f"{site.login} has requested changes there, and this approval would lift that block.")
        if not scope.rehearsal:
            return site.records(submit(forge, submission, review_id, site.login))
    return records


def _describe(conflict: Conflict) -> str:
    image = conflict.shape.image(conflict.expected or conflict.current) or {}
    name = "the review" if conflict.shape.kind == KIND else f"the comment at {image['path']}:{image['line']}"
    if conflict.current is None:
        return f"someone withdrew, deleted or rewrote {name}"
    return f"someone {'posted' if conflict.expected is None else 'edited'} {name}"
