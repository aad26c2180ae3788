"""Where each session goes on the chart of a person's risk over time."""

import math
from dataclasses import dataclass

from conro.console.desk.story import Story
from conro.sessionizer.events import DAY
from conro.store.sessions.index import Brief

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 760, 170, 92, 14, 10, 24
MOST_POINTS = 1500
GREATEST_RARITY = 1_000_000


@dataclass(frozen=True)
class Chart:
    points: list[tuple[float, float, Brief]]
    levels: list[tuple[float, str]]
    dates: list[tuple[float, str]]


def chart_of(story: Story) -> Chart:
    sessions = sorted(story.history, key=lambda one: one.rarity)[-MOST_POINTS:]
    first = min((one.start for one in sessions), default=story.alert.finding["start_time"]) - DAY
    last = max((one.start for one in sessions), default=first) + DAY

    def x(time: float) -> float:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * (time - first) / (last - first), 1)

    def y(rarity: float) -> float:
        share = math.log(min(max(rarity, 1), GREATEST_RARITY)) / math.log(GREATEST_RARITY)
        return round(HEIGHT - BOTTOM - (HEIGHT - BOTTOM - TOP) * share, 1)

    ticks = [first + (last - first) * (k + 0.5) / 6 for k in range(6)]
    return Chart(
        [(x(one.start), y(one.rarity), one) for one in sessions],
        [(y(1), "ordinary"), *((y(10**power), f"1 in {10**power:,}") for power in (2, 4, 6))],
        [(x(time), story.desk.when(int(time), "%-d %b %Y")) for time in ticks],
    )
