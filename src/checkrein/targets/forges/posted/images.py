"""A posted review as records: one for the review, and one for each inline comment."""

from typing import NamedTuple, Self, cast

from checkrein.changes.target import Images
from checkrein.journal.records import Key, Records, Shape, Values
from checkrein.targets.forges.posted.markers import signature, tidy
from checkrein.targets.forges.posted.reviews import Posted
from checkrein.targets.forges.resources import Comment, Event, Submission

KIND = "review"


class Origin(NamedTuple):
    """All that an undo needs to find the review again, but for the token."""

    pull_request: str
    api_url: str
    login: str

    @classmethod
    def of(cls, shape: Shape) -> Self:
        return cls(**dict(shape.scope + shape.origin))

    @property
    def review(self) -> Shape:
        # Anyone may dismiss a review, and that is no work of theirs that an undo would lose.
        return self._shape(KIND, ("id",), ("state", "commit", "body", "replies", "url"), ("state", "commit", "url"))

    @property
    def comment(self) -> Shape:
        places = ("path", "line", "start_line", "side")
        return self._shape("review_comment", ("review", "id"), (*places, "body"), places)

    def planned(self, review_id: str, submission: Submission) -> Records:
        image: Values = [submission.event, submission.commit, tidy(submission.body), [], None]
        comments = {_id_in(comment): comment for comment in submission.comments}
        return self._created(review_id, image, comments)

    def records(self, posted: Posted) -> Records:
        review = posted.review
        replies = [f"{reply.author}: {reply.body}" for reply in posted.replies]
        image = [review.state, review.commit, tidy(review.body), replies, review.url]
        return self._created(posted.id, image, posted.comments)

    def submission(self, images: Images, review_id: str) -> Submission:
        """What posts these images again."""
        state, commit, body, *_ = images[self.review][review_id,] or ()
        comments = [
            Comment(path, line, side, text, start_line)
            for path, line, start_line, side, text in filter(None, images.get(self.comment, {}).values())
        ]
        return Submission(cast(Event, "COMMENT" if state == "DISMISSED" else state), commit, body, comments)

    def _created(self, review_id: str, image: Values, comments: dict[str, Comment]) -> Records:
        rows: list[tuple[Key, Values | None, Values | None]] = [
            ((review_id, name), None, [one.path, one.line, one.start_line, one.side, tidy(one.body)])
            for name, one in comments.items()
        ]
        return {self.review: [((review_id,), None, image)], **({self.comment: rows} if rows else {})}

    def _shape(self, kind: str, key: tuple[str, ...], fields: tuple[str, ...], ignored: tuple[str, ...]) -> Shape:
        origin = (("api_url", self.api_url), ("login", self.login))
        return Shape(kind, key, fields, (("pull_request", self.pull_request),), ignored, origin=origin)


def _id_in(comment: Comment) -> str:
    marked = signature(comment.body, "remark")
    return marked.fields["id"] if marked else ""
