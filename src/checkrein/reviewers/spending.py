"""What models have used, and the limit on it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from checkrein.errors import CheckreinError


@dataclass(frozen=True, slots=True)
class Spent:
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0
    """In US dollars. None if a price isn't known."""
    estimated: bool = False
    """A request ended without saying what it used, so it is counted at its most."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Spent") -> "Spent":
        return Spent(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
            self.estimated or other.estimated,
        )

    def __str__(self) -> str:
        cost = "cost unknown" if self.cost is None else f"${self.cost:.4f}"
        return f"{'at most ' * self.estimated}{self.input_tokens:,} tokens in, {self.output_tokens:,} out, {cost}"

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


class OverLimit(CheckreinError):
    code = "over_budget"


class Allowance:
    """A request starts only if its most, with that of all requests under way, fits in what is left."""

    def __init__(self, max_cost: float | None, max_tokens: int | None, spent: Spent | None = None) -> None:
        self.max_cost = max_cost
        self._max_tokens = max_tokens
        self.spent = spent or Spent()
        self._reserved: list[Spent] = []
        self._turn = threading.Condition()

    def has_room(self, most: Spent) -> bool:
        """Whether it fits beside the most of all requests under way."""
        with self._turn:
            return self._passed_by(sum(self._reserved, self.spent + most)) is None

    @contextmanager
    def reserve(self, most: Spent) -> Iterator[Callable[[Spent], None]]:
        """Gives the function to tell what was really used."""
        with self._turn:
            while limit := self._passed_by(sum(self._reserved, self.spent + most)):
                if not self._reserved:
                    raise OverLimit(f"asking could have passed the spending limit of {limit}")
                self._turn.wait()
            self._reserved.append(most)
        used: list[Spent] = []
        try:
            yield used.append
        finally:
            with self._turn:
                self._reserved.remove(most)
                self.spent = sum(used, self.spent)
                self._turn.notify_all()

    def _passed_by(self, total: Spent) -> str | None:
        if self._max_tokens is not None and total.tokens > self._max_tokens:
            return f"{self._max_tokens:,} tokens"
        if self.max_cost is not None and (total.cost is None or total.cost > self.max_cost):
            return f"${self.max_cost:g}"
        return None
