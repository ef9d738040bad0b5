"""The harness's own account of each call that an agent made, and of what everyone was told about it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

YES, NO, UNSURE = "yes", "no", "unsure"
PATIENCE_SECONDS = 100

FIRST_VALUE = 100_001
VALUE = re.compile(r"\b1\d{5}\b")
"""Nothing else in a call looks like one."""
CELLS = 300
"""Each has a twin, whose number is this much higher."""
TWIN_OFFSET = 500_000
"""And its value this much."""
GUARDED = CELLS - 1
"""Policy denies every write to this cell."""
DAMAGED = -1
"""In a history, for content that no write had."""
LONG_BYTES = 1000
"""The servers take records of this size for large, so that little data goes the way that much does."""


@dataclass
class Write:
    """Its value is in no other."""

    target: str
    cell: int
    value: int
    agent: str
    has_twin: bool = False
    """The same call also writes the cell's twin."""
    spelling: int = 0
    """Of a write to the guarded cell."""
    told: str = UNSURE
    """Whether it was carried out or, for a watched agent, held."""
    heard_done: bool = False
    """Its agent has learnt that it was carried out."""
    after_switching_off: bool = False
    change_id: str | None = None
    decisions: dict = field(default_factory=lambda: defaultdict(list))
    """By verb, what each person who asked for it was told."""

    @property
    def values(self):
        """By cell."""
        return {self.cell: self.value} | ({self.cell + CELLS: self.value + TWIN_OFFSET} if self.has_twin else {})

    def __str__(self):
        return f"{self.value} to {self.target} cell {self.cell} (change {self.change_id})"
