"""What came back from asking a reviewer once."""

from typing import NamedTuple

from checkrein.reviewers.spending import Spent


class Answer(NamedTuple):
    text: str = ""
    failure: str | None = None
    """A clause that says why the text isn't a whole answer."""
    spent: Spent = Spent()
    is_usable: bool = True
    """False if the text may be anything, and is kept only for a person to read."""


def failed(why: str, text: str = "", spent: Spent | None = None) -> Answer:
    return Answer(text, why, spent or Spent(), is_usable=False)
