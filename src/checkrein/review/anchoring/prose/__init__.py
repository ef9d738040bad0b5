"""Placing a finding by its prose: what it says, how well each line fits that, and what follows."""

from checkrein.review.anchoring.prose.stems import stems_of

__all__ = ["stems_of"]
