"""Places each of a person's sessions on the chart of their risk over time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from conro.console.desk.desk import Desk
from conro.sessionizer.events import DAY
from conro.store.sessions.index import Brief

MOST_POINTS = 1500
#: The scale reaches at least one session in 10 to this power.
LEAST_POWER = 3
_DATE_LABELS = 4


@dataclass(frozen=True)
class Chart:
    """Positions are percentages of the plot, from its top left, so that the chart fits any width."""

    points: list[tuple[float, float, Brief]]
    levels: list[tuple[float, str]]
    dates: list[tuple[float, str]]


def chart_of(desk: Desk, sessions: Sequence[Brief]) -> Chart | None:
    if not sessions:
        return None
    rarest = sorted(sessions, key=lambda one: (one.alert, one.rarity))[-MOST_POINTS:]
    first = min(one.start for one in rarest) - 2 * DAY
    last = max(one.start for one in rarest) + 2 * DAY
    top_power = max(math.ceil(math.log10(max(1, *(one.rarity for one in rarest)))), LEAST_POWER)

    def x(time: float) -> float:
        return round(100 * (time - first) / (last - first), 2)

    def y(rarity: float) -> float:
        return round(100 - 100 * math.log10(max(rarity, 1)) / top_power, 2)

    powers = range(top_power, 0, -math.ceil(top_power / LEAST_POWER))
    times = [first + (last - first) * (step + 0.5) / _DATE_LABELS for step in range(_DATE_LABELS)]
    return Chart(
        [(x(one.start), y(one.rarity), one) for one in rarest],
        [(y(1), "ordinary"), *((y(10**power), f"1 in {10**power:,}") for power in powers)],
        [(x(time), desk.when(int(time), "%-d %b")) for time in times],
    )
