"""Sessions are set against their users' profiles, which they then join. Nothing here looks ahead."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

from conro.sessionizer.columnar.columns import owners, whole
from conro.sessionizer.columnar.numbering import numbered
from conro.sessionizer.events import DAY
from conro.sessionizer.profiles import tokens
from conro.sessionizer.profiles.amounts import AMOUNTS, contributions, totals
from conro.sessionizer.profiles.baseline import (
    AWAY,
    DATE,
    FEWEST_DAYS,
    FORGOTTEN_DAYS,
    HIGH,
    NO_HOST,
    OBSERVED,
    ODD_SHARE,
    RECENT_DAYS,
    Habits,
    Recalled,
    recall,
)
from conro.sessionizer.profiles.context import CONTEXT, Context
from conro.sessionizer.profiles.days import DAYS, FEATURES, features_of, stack
from conro.sessionizer.profiles.departures import SIGNALS
from conro.sessionizer.profiles.facts import Facts, Organisation, facts_of, key_of

#: Working days after which an earlier departure counts half.
CARRY_HALF_LIFE = 10
_DAY_COLUMNS = AWAY + len(AMOUNTS)


def describe(
    profiles: Mapping[str, bytes], sessions: pa.Table, organisation: Organisation
) -> tuple[pa.Table, dict[str, bytes]]:
    """The sessions, as `sessionize` orders them, with their CONTEXT; and the profiles that changed."""
    if not len(sessions):
        return pa.schema([*sessions.schema, *CONTEXT]).empty_table(), {}
    facts, count = facts_of(sessions, organisation), len(sessions)
    site_keys, site_bounds, site_of_event = _distinct_sites(facts)
    host_codes, hosts = numbered(sessions["pc"])
    host_keys = np.array([key_of(f"pc {name}") if name else NO_HOST for name in hosts.to_pylist()])[host_codes]
    hours = np.bitwise_or.reduceat(np.int32(1) << facts.hour, facts.bounds[:-1])
    rows = np.column_stack([facts.day[facts.bounds[:-1]], hours, totals(facts)]).astype(np.int32)

    users = pc.run_end_encode(whole(sessions["user"]))
    runs = dict(zip(users.values.to_pylist(), pairwise([0, *users.run_ends.to_pylist()]), strict=True))
    found = Recalled.blank(count, len(AMOUNTS), len(site_keys))
    habits, memories, last_days = {}, {}, {}
    for user, (a, b) in runs.items():
        habits[user], memories[user], last_days[user] = _unpack(profiles.get(user))
        theirs = found.part(slice(a, b), slice(site_bounds[a], site_bounds[b]))
        habits[user] = recall(habits[user], rows[a:b], host_keys[a:b], site_keys, site_bounds[a : b + 1], theirs)

    at_work = np.where(hours[:, None] >> np.arange(24) & 1, found.hours, np.iinfo(np.int32).max)
    times = np.column_stack([at_work.argmin(1), at_work.min(1), found.weekdays]).astype(np.int32)
    codes, carried = _tokens(facts, found, site_of_event), np.zeros((count, len(SIGNALS)), np.float32)
    days = np.zeros((count, DAYS, len(FEATURES)), np.uint8)
    context = Context(
        codes, facts.bounds, site_keys, found.sites, site_bounds, found.spans, times, found.amounts, carried, days
    )
    departed = context.departures().astype(np.float32)
    for user, (a, b) in runs.items():
        _carry(memories[user], departed[a:b], found.new_day[a:b], found.spans[a:b], carried[a:b])
    new_sites = np.bincount(owners(site_bounds), found.sites[:, 1] == 0, count)
    features = features_of(facts, hours, departed, carried, found.amounts[..., OBSERVED], new_sites)
    for user, (a, b) in runs.items():
        stack(last_days[user], features[a:b], found.new_day[a:b], found.spans[a:b], days[a:b])
    described = pa.table([*sessions.columns, *context.columns()], schema=pa.schema([*sessions.schema, *CONTEXT]))
    return described, {user: _pack(habits[user], memories[user], last_days[user]) for user in runs}


def is_forgotten(profile: bytes, time: int) -> bool:
    """Whether no session that closes at `time` or later could use it. The margin is for long sessions."""
    at = _days_at(profile) + 4 * DATE
    return time // DAY - int.from_bytes(profile[at : at + 4], "little") > FORGOTTEN_DAYS + 10


def rewound(profile: bytes, time: int, organisation: Organisation) -> bytes:
    """Return the profile without the local day of `time` and all later days. It is empty if no day is left."""
    habits, memory, last_days = _unpack(profile)
    first_dropped = organisation.calendar.local(np.array([time]))[0] // DAY
    dropped = int(np.sum(habits.days[:, DATE] >= first_dropped))
    if dropped == len(habits.days):
        return b""
    if not dropped:
        return profile
    days_seen = np.unpackbits(habits.keys[:, 1:].copy().view(np.uint8), axis=1, bitorder="little")
    days_seen = np.pad(days_seen[:, dropped:], ((0, 0), (0, dropped)))
    keys = np.column_stack([habits.keys[:, 0], np.packbits(days_seen, axis=1, bitorder="little").view(np.int64)])
    kept = Habits(habits.days[dropped:], keys[days_seen.any(1)])
    return _pack(kept, np.zeros_like(memory), np.zeros_like(last_days))


def baseline_days(profile: bytes) -> int:
    """Return the number of working days with which the person's latest session was compared."""
    days = len(_unpack(profile)[0].days)
    return days - min(RECENT_DAYS, (days + 1) // 2)


def unusual_events(session: pa.Table) -> np.ndarray:
    """Mark the events of one stored session that are new or above the usual for its user."""
    return np.array([tokens.is_novel(code) for code in Context.of(session).tokens.tolist()], bool)


def profile_from_format_1(profile: bytes) -> bytes:
    """Convert a profile that the first stored format holds."""
    return profile


def _distinct_sites(facts: Facts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each session's sites, once each; where each session's begin; and each event's place among them, or -1."""
    codes, bounds, places = _first_mentions(facts.site, facts.bounds, len(facts.sites))
    return np.array([key_of(name) for name in facts.sites], np.int64)[codes], bounds, places


@njit(cache=True, nogil=True)
def _first_mentions(site: np.ndarray, bounds: np.ndarray, sites: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    codes, places, place_of = np.empty_like(site), np.full_like(site, -1), np.full(sites, -1)
    starts, count = np.zeros_like(bounds), 0
    for s in range(len(bounds) - 1):
        for i in range(bounds[s], bounds[s + 1]):
            if site[i] >= 0:
                if place_of[site[i]] < starts[s]:
                    place_of[site[i]], codes[count] = count, site[i]
                    count += 1
                places[i] = place_of[site[i]]
        starts[s + 1] = count
    return codes[:count], starts, places


@njit(cache=True, nogil=True)
def _carry(memory: np.ndarray, departed: np.ndarray, new_day: np.ndarray, spans: np.ndarray, out: np.ndarray) -> None:
    """`memory` is the fading mean of earlier days' largest departures, and today's largest so far."""
    fade = 0.5 ** (1 / CARRY_HALF_LIFE)
    for s in range(len(departed)):
        if new_day[s]:
            memory[0], memory[1] = (fade * memory[0] + (1 - fade) * memory[1]) * (spans[s].sum() > 1), 0
        out[s] = memory[0] + (1 - fade) * memory[1]
        memory[1] = np.maximum(memory[1], departed[s])


def _tokens(facts: Facts, found: Recalled, site_of_event: np.ndarray) -> np.ndarray:
    session, sizes, known = facts.session, np.diff(facts.bounds), found.spans[:, 1] >= FEWEST_DAYS
    odd_hours = (found.hours <= ODD_SHARE * found.spans[:, 1:]) & known[:, None]
    recent, before = found.sites.T
    site_novelty = np.append(np.where(recent > 1, tokens.NEW_HABIT, tokens.NEW) * (before == 0), 0).astype(np.uint8)
    novelty = site_novelty.take(site_of_event)
    for name, adds in contributions(facts).items():
        amount, events = found.amounts[:, AMOUNTS.index(name)], np.flatnonzero(adds)
        level = np.where(amount[:, HIGH], tokens.ABOVE_USUAL, tokens.NEW) * (amount[:, OBSERVED] > amount[:, HIGH])
        novelty[events] = np.maximum(novelty[events], level[session[events]])
    away = found.amounts[:, AMOUNTS.index("away"), OBSERVED].astype(bool)
    at_odd_hour = odd_hours.take(session * 24 + facts.hour)
    return tokens.encode(facts, at_odd_hour, away.repeat(sizes), novelty * known.repeat(sizes))


def _pack(habits: Habits, memory: np.ndarray, last_days: np.ndarray) -> bytes:
    parts = np.int64(len(habits.keys)), habits.keys, memory, habits.days, last_days
    return b"".join([part.tobytes() for part in parts])


def _days_at(profile: bytes | memoryview) -> int:
    return 8 + 24 * int.from_bytes(profile[:8], "little") + 8 * len(SIGNALS)


def _unpack(profile: bytes | None) -> tuple[Habits, np.ndarray, np.ndarray]:
    data = memoryview(bytearray(profile or bytes(8 + 8 * len(SIGNALS) + DAYS * len(FEATURES))))
    data, last_days = data[: -DAYS * len(FEATURES)], np.frombuffer(data[-DAYS * len(FEATURES) :], np.uint8)
    keys = np.frombuffer(data, np.int64, 3 * int.from_bytes(data[:8], "little"), 8).reshape(-1, 3)
    memory = np.frombuffer(data, np.float32, 2 * len(SIGNALS), 8 + keys.nbytes).reshape(2, -1)
    days = np.frombuffer(data, np.int32, offset=_days_at(data)).reshape(-1, _DAY_COLUMNS)
    return Habits(days, keys), memory, last_days.reshape(DAYS, -1)
