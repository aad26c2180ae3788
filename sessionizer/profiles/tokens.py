"""Activity tokens: each event as a word of the paper preset, and whether it is new for its user."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from conro.sessionizer.actions import ACTION_NAMES, Action
from conro.sessionizer.profiles.compared import Compared
from conro.sessionizer.profiles.destinations import Exposure
from conro.sessionizer.profiles.facts import FILE_TYPES, is_weekend

JOIN = "+"
WORKING_HOURS = range(8, 17)

#: A token is a 32-bit code. Each part has its lowest bit, its width in bits, and a word for each of its values.
_PARTS = {
    "action": (0, 8, ACTION_NAMES),
    "when": (8, 2, ["", "after_hours", "weekend"]),
    "what": (10, 3, ["", *FILE_TYPES, "outside", "outside_attached"]),
    "novelty": (13, 2, ["", "new", "new_habit", "above_usual"]),
}
NEW, NEW_HABIT, ABOVE_USUAL = 1, 2, 3
_OUTSIDE = len(FILE_TYPES) + 1


def _mask(*parts: str) -> int:
    return sum(((1 << width) - 1) << lowest for lowest, width, _ in map(_PARTS.__getitem__, parts))


PLAIN = _mask("action", "when", "what")


@dataclass(frozen=True)
class Activities:
    """Sessions as sequences of words: session i is `names[k] for k in tokens[bounds[i]:bounds[i + 1]]`."""

    names: list[str]
    tokens: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of_lists(cls, sessions: Iterable[Sequence[str | int]]) -> "Activities":
        codes: dict[str, int] = {}
        tokens, bounds = [], [0]
        for number, session in enumerate(sessions):
            if isinstance(session, str | bytes) or not len(session):
                raise ValueError(f"session {number} is {session!r:.40}; each must be a list of one or more activities")
            tokens += [codes.setdefault(str(activity), len(codes)) for activity in session]
            bounds.append(len(tokens))
        return cls(list(codes), np.array(tokens, np.int64), np.array(bounds))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def words(self, session: int) -> list[str]:
        return [self.names[token] for token in self.tokens[self.bounds[session] : self.bounds[session + 1]]]

    def collapsed(self) -> "Activities":
        """Make each run of one word a single word. Web visits would otherwise be most of every session."""
        kept = np.diff(self.tokens, prepend=-1) != 0
        kept[self.bounds[:-1]] = True
        return Activities(self.names, self.tokens[kept], np.append(0, np.cumsum(kept))[self.bounds])


def encode(seen: Compared, by_amount: np.ndarray) -> np.ndarray:
    """Return each event's token. `by_amount` is NEW or ABOVE_USUAL for the events of an unusual total, or 0."""
    facts = seen.facts
    timed = np.flatnonzero(facts.did(Action.LOGON, Action.CONNECT))
    when = np.zeros(len(facts), np.uint8)
    when[timed] = np.where(is_weekend(facts.day[timed]), 2, ~np.isin(facts.hour[timed], WORKING_HOURS))
    mailed_outside = facts.did(Action.SEND) & (facts.exposure != Exposure.INSIDE)
    is_new = (facts.subjects.code != 0) & (seen.subject_baseline == 0)
    by_subject = np.where(is_new, np.where(seen.subject_recent > 1, NEW_HABIT, NEW), 0)
    parts = {
        "action": facts.action,
        "when": when,
        "what": np.where(mailed_outside, facts.carries_file + np.uint8(_OUTSIDE), facts.file_type),
        "novelty": np.where(seen.has_past, np.maximum(by_subject, by_amount), 0),
    }
    codes = np.zeros(len(facts), np.uint32)
    for part, values in parts.items():
        codes |= values.astype(np.uint32) << _PARTS[part][0]
    return codes


def activities_of(codes: np.ndarray, bounds: np.ndarray, mask: int) -> Activities:
    masked = codes & np.uint32(mask)
    present = np.bincount(masked) > 0
    names = [_name(code) for code in np.flatnonzero(present).tolist()]
    return Activities(names, (np.cumsum(present) - 1).take(masked), bounds)


def are_novel(codes: np.ndarray) -> np.ndarray:
    return codes & _mask("novelty") != 0


def _name(code: int) -> str:
    words = (choices[code >> lowest & (1 << width) - 1] for lowest, width, choices in _PARTS.values())
    return JOIN.join(filter(None, words))
