"""A person's usual hosts, sites and amounts, set against their team's."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from conro.console.desk.desk import HABIT_DAYS, Desk
from conro.console.desk.events import nouns_of, quantity
from conro.console.desk.timeline import with_sites
from conro.sessionizer.events import DAY
from conro.sessionizer.identity.names import is_host_user
from conro.store.sessions.index import Brief, event_columns

MOST_HOSTS = 10
MOST_SITES = 12
#: Sites are slow to read, so they come from the person's latest sessions and from a sample of their team's.
OWN_SESSIONS = 20
SAMPLED_TEAMMATES = 8
SESSIONS_OF_A_TEAMMATE = 5


@dataclass(frozen=True)
class HostUse:
    pc: str
    sessions: int
    teammates: int  # who used it too
    other_people: int


@dataclass(frozen=True)
class SiteUse:
    site: str
    sessions: int
    teammates: int  # of those in the sample, who used it too


@dataclass(frozen=True)
class AmountUse:
    """How much of one action there is. Each figure is a count, with the amount where the logs give one."""

    name: str
    own_day: str  # the mean of the person's working days
    own_busiest: str
    team_day: str
    team_busiest: str  # the most that any one teammate did in a day


class Habits:
    """It covers the four weeks up to the last of the person's `sessions`."""

    def __init__(self, desk: Desk, sessions: Sequence[Brief]) -> None:
        self._desk = desk
        self._user = sessions[-1].user
        self.until = (sessions[-1].start // DAY + 1) * DAY - 1
        self.since = self.until + 1 - HABIT_DAYS * DAY
        self._sessions = [one for one in sessions if one.start >= self.since]

    @cached_property
    def teammates(self) -> list[str]:
        """The others in the person's department or, where the directory has none, under their manager."""
        own = self._desk.about(self._user)
        column = "department" if own.get("department") else "manager"
        team = own.get(column, "").lower()
        people = self._desk.parser.names.directory.people
        return [
            user for user, row in people.items() if team and row.get(column, "").lower() == team and user != self._user
        ]

    def hosts(self) -> list[HostUse]:
        own = dict(Counter(one.pc for one in self._sessions if one.pc).most_common(MOST_HOSTS))
        others = self._sessions_having("pc", list(own)).filter(pl.col("user") != self._user)
        teammates = set(self.teammates)
        uses = []
        for pc_name, count in own.items():
            users = {user for user in others.filter(pc=pc_name)["user"].unique() if not is_host_user(user)}
            uses.append(HostUse(pc_name, count, len(users & teammates), len(users - teammates)))
        return uses

    @cached_property
    def sample(self) -> dict[str, list[Brief]]:
        """The latest sessions of a few teammates, spread evenly over those who were at work."""
        at_work = self._sessions_having("user", self.teammates).sort("start").partition_by("user", as_dict=True)
        chosen = sorted(at_work)[:: math.ceil(len(at_work) / SAMPLED_TEAMMATES) or 1]
        return {key[0]: [Brief(*row) for row in at_work[key].tail(SESSIONS_OF_A_TEAMMATE).rows()] for key in chosen}

    def sites(self) -> list[SiteUse]:
        """Return the person's commonest sites."""
        sessions = self._sessions[-OWN_SESSIONS:] + [one for theirs in self.sample.values() for one in theirs]
        rows = self._desk.index.read(sessions, ["user", *event_columns("action", "target")])
        if not rows:
            return []
        events = pl.DataFrame(pa.concat_tables(rows.values())).explode("timeline").unnest("timeline")
        is_own = pl.col("user") == self._user
        uses = with_sites(events).filter(pl.col("site") != "").group_by("site")
        counts = uses.agg(
            own=pl.col("session_id").filter(is_own).n_unique(), team=pl.col("user").filter(~is_own).n_unique()
        )
        commonest = counts.filter(pl.col("own") > 0).sort("own", "site", descending=[True, False]).head(MOST_SITES)
        return [SiteUse(*row) for row in commonest.rows()]

    def amounts(self) -> list[AmountUse]:
        people = [self._user, *self.teammates]
        working_days = self._sessions_having("user", people).select("user", pl.col("start") // DAY).unique()
        own_days = len(working_days.filter(user=self._user))
        team_days = len(working_days) - own_days
        totals = pl.DataFrame(self._desk.index.totals(people, self.since, self.until))
        days = totals.group_by("action", "unit", "user", "day").agg(pl.col("events", "amount").sum())
        uses = []
        for (action, unit), rows in sorted(days.partition_by("action", "unit", as_dict=True).items()):
            own = _figures(rows.filter(pl.col("user") == self._user), own_days, unit)
            team = _figures(rows.filter(pl.col("user") != self._user), team_days, unit)
            uses.append(AmountUse(nouns_of(action)[1], *own, *team))
        return uses

    def _sessions_having(self, column: str, values: list[str]) -> pl.DataFrame:
        table = self._desk.index.between(self.since, self.until)
        rows = pl.DataFrame(table.filter(pc.is_in(table[column], pa.array(values, pa.string()))))
        return rows.filter(pl.col("start").is_between(self.since, self.until))


def _figures(days: pl.DataFrame, working_days: int, unit: int) -> tuple[str, str]:
    """Put the mean of a day in words, and the most events and the greatest amount of any day."""
    if not working_days or days.is_empty():
        return ("0", "0") if working_days else ("", "")
    events, amount = days.select(pl.col("events", "amount").sum() / working_days).row(0)
    most_events, most_amount = days.select(pl.max("events", "amount")).row(0)
    mean = f"{events:,.1f}" if events >= 0.05 else "under 0.1"
    if not most_amount:
        return mean, f"{most_events:,}"
    return (
        f"{mean} ({quantity(amount, unit)})" if amount >= 1 else mean,
        f"{most_events:,} ({quantity(most_amount, unit)})",
    )
