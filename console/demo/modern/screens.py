"""What the laptops log by themselves: logons, locks and unlocks, and the calls that they make while locked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from random import Random

from conro.console.demo.modern.places import HOUR
from conro.console.demo.modern.sittings import Record, Sitting
from conro.console.demo.modern.teams import BACKGROUND_SITES
from conro.sessionizer.actions import Action

#: A laptop that is left for longer than this may be shut down.
_LONG_BREAK = 5 * HOUR
_HOURS_BETWEEN_CALLS = 3


def laptop_records(sittings: Iterable[Sitting], until: float, seed: int) -> Iterator[Record]:
    uses = defaultdict(list)
    for sitting in sittings:
        if sitting.laptop:
            uses[sitting.laptop, sitting.account.user].append(sitting)
    for (laptop, user), theirs in uses.items():
        yield from _screen_records(_merged(theirs), until, Random(f"{seed}:screen:{laptop}:{user}"))


def _merged(sittings: list[Sitting]) -> list[Sitting]:
    """Join the sittings that overlap."""
    merged: list[Sitting] = []
    for sitting in sorted(sittings, key=lambda sitting: sitting.start):
        if merged and sitting.start <= merged[-1].end + 1:
            merged[-1] = replace(merged[-1], end=max(merged[-1].end, sitting.end))
        else:
            merged.append(sitting)
    return merged


def _screen_records(sittings: list[Sitting], until: float, chance: Random) -> Iterator[Record]:
    """Go through one account's sittings at one laptop."""
    is_logged_on = False
    next_starts = [sitting.start for sitting in sittings[1:]] + [until]
    for sitting, next_start in zip(sittings, next_starts, strict=True):
        yield Record(sitting.start, sitting, Action.UNLOCK if is_logged_on else Action.LOGON)
        is_logged_on = not _logs_off(sitting, next_start, chance)
        yield Record(sitting.end, sitting, Action.LOCK if is_logged_on else Action.LOGOFF)
        if is_logged_on and chance.random() < 0.6:  # Otherwise the lid is closed, and the laptop sleeps.
            yield from _chatter(sitting, next_start, chance)


def _logs_off(sitting: Sitting, next_start: float, chance: Random) -> bool:
    person = sitting.account
    next_day = sitting.place.day_of(next_start)
    if sitting.laptop != person.laptop_on(next_day) or not person.is_employed_on(next_day):
        return True  # The laptop is someone else's, or is handed in.
    return next_start - sitting.end > _LONG_BREAK and chance.random() < person.habits.shuts_down


def _chatter(sitting: Sitting, until: float, chance: Random) -> Iterator[Record]:
    """A locked laptop fetches updates and reloads open tabs. The proxy logs that under its user's name."""
    sites = [*BACKGROUND_SITES, chance.choice(sitting.account.habits.sites)]
    time = sitting.end
    while (time := time + HOUR * chance.expovariate(1 / _HOURS_BETWEEN_CALLS)) < until:
        yield Record(time, sitting, Action.VISIT, chance.choice(sites), chance.randint(300, 3000))
