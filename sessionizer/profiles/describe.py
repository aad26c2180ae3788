"""Sets sessions against their users' profiles, which they then join. Nothing here looks ahead."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pyarrow as pa

from conro.sessionizer.columnar.columns import millis, offsets_of
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import DAY
from conro.sessionizer.profiles.baseline import compare
from conro.sessionizer.profiles.compared import Compared, Mentions, SessionFacts
from conro.sessionizer.profiles.context import CONTEXT, tokens_of
from conro.sessionizer.profiles.context_columns import context_columns
from conro.sessionizer.profiles.counting import RULES, count_signals
from conro.sessionizer.profiles.days import marks_of
from conro.sessionizer.profiles.facts import Organisation
from conro.sessionizer.profiles.familiarity import Timing, place_in_time, recall, recent_span
from conro.sessionizer.profiles.format_1 import profile_from_format_1
from conro.sessionizer.profiles.profile import DAY_ROW, FORGOTTEN_DAYS, RECENT_DAYS, Profile
from conro.sessionizer.profiles.signals import NAMES
from conro.sessionizer.profiles.tokens import are_novel
from conro.sessionizer.profiles.totals import dense_totals, sparse_totals

__all__ = ["baseline_days", "describe", "is_forgotten", "profile_from_format_1", "rewound", "unusual_events"]

_NAMES = "\n".join(NAMES).encode()
#: A session can close this many days after the day that it counts for.
_LONGEST_SESSION_DAYS = 10


def describe(
    profiles: Mapping[str, bytes], sessions: pa.Table, organisation: Organisation
) -> tuple[pa.Table, dict[str, bytes]]:
    """Return the sessions, in their order, with their CONTEXT, and the profiles that changed.

    A person's sessions are taken in the order in which they closed. `profiles` is left as it is. To describe open
    sessions, pass them here and drop the changes.
    """
    schema = pa.schema([*sessions.schema, *CONTEXT])
    if not len(sessions):
        return schema.empty_table(), {}
    facts = SessionFacts(sessions, organisation)
    by_person = _ByPerson(sessions)

    # Signals depend on what is familiar to the person, so the profiles are first asked for that, and then for totals.
    mentions = Mentions(facts)
    grown, timing, found = _recalled(profiles, facts, mentions, by_person)
    seen = Compared(facts, Timing._make(map(by_person.unsorted, timing)), mentions, found)
    counted = count_signals(seen)

    findings = by_person.sorted(counted.findings)
    is_judged = by_person.sorted(counted.is_judged)
    earlier = np.zeros((len(sessions), len(NAMES), RECENT_DAYS), np.uint8)
    changed = {}
    for (name, run), profile in zip(by_person.runs.items(), grown, strict=True):
        totals = dense_totals(profile)
        compare(
            totals, profile.days["date"].copy(), timing.part(run), RULES, is_judged[run], findings[run], earlier[run]
        )
        kept = timing.recent_days[run.stop - 1] + timing.baseline_days[run.stop - 1]
        changed[name] = Profile(profile.days[-kept:], profile.keys, sparse_totals(totals, kept), _NAMES).packed()
    context = context_columns(
        seen, counted._replace(findings=by_person.unsorted(findings)), by_person.unsorted(earlier)
    )
    return pa.table([*sessions.columns, *context], schema=schema), changed


class _ByPerson:
    """An order of sessions in which each person's are one run, by their closing and then by their start."""

    def __init__(self, sessions: pa.Table) -> None:
        users, names = numbered(sessions["user"])
        self._order = np.lexsort((millis(sessions["start"]), millis(sessions["closed"]), users))
        self._places = np.argsort(self._order)
        ends = pairwise(offsets_of(np.bincount(users)).tolist())
        self.runs = {name: slice(*its) for name, its in zip(names.to_pylist(), ends, strict=True)}

    def sorted(self, by_session: np.ndarray) -> np.ndarray:
        return by_session.take(self._order, axis=0)

    def unsorted(self, by_session: np.ndarray) -> np.ndarray:
        return by_session.take(self._places, axis=0)


def _recalled(
    profiles: Mapping[str, bytes], facts: SessionFacts, mentions: Mentions, by_person: _ByPerson
) -> tuple[list[Profile], Timing, np.ndarray]:
    """Add the sessions' days and keys to the profiles.

    Return those, the sessions' timing in the order by person, and what was found for each of the mentions.
    """
    counts = by_person.sorted(np.diff(mentions.bounds))
    bounds = offsets_of(counts)
    order = np.arange(bounds[-1]) + np.repeat(by_person.sorted(mentions.bounds[:-1]) - bounds[:-1], counts)
    mentioned = mentions.keys.take(order)
    found = np.zeros((len(order), 3), np.uint8)
    timing = Timing.blank(len(counts))
    session_days = by_person.sorted(np.column_stack([facts.day[facts.starts], marks_of(facts)]).astype(np.int32))
    grown = []
    for name, run in by_person.runs.items():
        profile = Profile.of(profiles.get(name))
        theirs = timing.part(run)
        days = place_in_time(profile.days.view(np.int32).reshape(-1, 2), session_days[run], theirs)
        keys = recall(profile.keys, len(profile.days) - 1, theirs, mentioned, bounds[run.start : run.stop + 1], found)
        grown.append(profile._replace(days=days.view(DAY_ROW)[:, 0], keys=keys))
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return grown, timing, found.take(places, axis=0)


def is_forgotten(profile: bytes, time: int) -> bool:
    """Return whether no session that closes at `time` or later could use the profile."""
    return bool(time // DAY - Profile.of(profile).days["date"][-1] > FORGOTTEN_DAYS + _LONGEST_SESSION_DAYS)


def rewound(profile: bytes, time: int, organisation: Organisation) -> bytes:
    """Return the profile without the local day of `time` and all later days. It is empty if no day is left."""
    earlier = Profile.of(profile).before(organisation.calendar.local(np.array([time]))[0] // DAY)
    return earlier.packed() if len(earlier.days) else b""


def baseline_days(profile: bytes) -> int:
    """Return the number of working days with which the person's latest session was compared."""
    days = len(Profile.of(profile).days)
    return days - recent_span(days)


def unusual_events(sessions: pa.Table) -> np.ndarray:
    """Mark the events of stored sessions that are new or above the usual for their users. It reads `tokens`."""
    return are_novel(tokens_of(sessions))
