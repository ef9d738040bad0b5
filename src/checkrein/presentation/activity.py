"""The geometry of the page's chart of activity."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from checkrein.journal.records import Json

HEIGHT = 40
_MOST_AGENTS = 4


class Block(NamedTuple):
    colour: int
    top: float
    height: float


class Chart(NamedTuple):
    legend: list[tuple[str | None, int]]
    """The busiest agents with their counts, each in the colour of its place. None stands for all the others."""
    bars: list[tuple[Json, list[Block]]]


def chart_of(periods: Sequence[Json]) -> Chart:
    totals = sum((Counter(period["by_agent"]) for period in periods), Counter[str]())
    legend: list[tuple[str | None, int]] = [*totals.most_common(_MOST_AGENTS)]
    colours = {agent: place for place, (agent, _) in enumerate(legend)}
    if others := totals.total() - sum(count for _, count in legend):
        legend.append((None, others))
    tallest = max((sum(period["by_agent"].values()) for period in periods), default=0)
    bars = []
    for period in periods:
        counts: Counter[int] = Counter()
        for agent, count in period["by_agent"].items():
            counts[colours.get(agent, _MOST_AGENTS)] += count
        blocks, top = [], float(HEIGHT)
        for colour, count in sorted(counts.items()):
            # One change beside thousands must still be seen.
            height = round(1.5 + count / tallest * (HEIGHT - 1.5 * len(legend)), 2)
            blocks.append(Block(colour, top := round(top - height, 2), height))
        bars.append((period, blocks))
    return Chart(legend, bars)
