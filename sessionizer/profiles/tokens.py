"""Activity tokens: each event as a word, with or without its context."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from conro.sessionizer.actions import ACTION_NAMES, Action
from conro.sessionizer.profiles.facts import FILE_TYPES, Facts

JOIN = "+"
WORKING_HOURS = range(8, 17)

#: A token is a 16-bit code. Each part: its lowest bit, and the word for each of its values.
_PARTS = {
    "action": (0, [*ACTION_NAMES[: Action.UNLOCK], "other"]),
    "when": (4, ["", "after_hours", "weekend", ""]),
    "what": (6, ["", *FILE_TYPES, "outside", "outside_attached"]),
    "odd_hour": (9, ["", "odd_hour"]),
    "away": (10, ["", "away"]),
    "novelty": (11, ["", "new", "new_habit", "above_usual"]),
}
NEW, NEW_HABIT, ABOVE_USUAL = 1, 2, 3
_OUTSIDE = len(FILE_TYPES) + 1


def _mask(*parts: str) -> int:
    return sum((len(_PARTS[part][1]) - 1) << _PARTS[part][0] for part in parts)


PLAIN = _mask("action", "when", "what")
IN_CONTEXT = _mask("action", "odd_hour", "away", "novelty")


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
        """Each run of one word as a single word: web visits would otherwise be most of every session."""
        kept = np.diff(self.tokens, prepend=-1) != 0
        kept[self.bounds[:-1]] = True
        return Activities(self.names, self.tokens[kept], np.append(0, np.cumsum(kept))[self.bounds])


def encode(facts: Facts, odd_hour: np.ndarray, away: np.ndarray, novelty: np.ndarray) -> np.ndarray:
    timed = np.flatnonzero((facts.action == Action.LOGON) | (facts.action == Action.CONNECT))
    when = np.zeros(len(facts.action), np.uint8)
    when[timed] = np.where(facts.on_weekend(timed), 2, ~np.isin(facts.hour[timed], WORKING_HOURS))
    parts = {
        "action": np.minimum(facts.action, Action.UNLOCK),
        "when": when,
        "what": np.where(facts.mailed_outside, facts.attached + np.uint8(_OUTSIDE), facts.file_type),
        "odd_hour": odd_hour,
        "away": away,
        "novelty": novelty,
    }
    codes = np.zeros(len(facts.action), np.uint16)
    for part, values in parts.items():
        codes |= values.astype(np.uint16) << _PARTS[part][0]
    return codes


def activities_of(codes: np.ndarray, bounds: np.ndarray, mask: int) -> Activities:
    masked = codes & np.uint16(mask)
    present = np.bincount(masked) > 0
    return Activities(
        [_name(code) for code in np.flatnonzero(present).tolist()], (np.cumsum(present) - 1).take(masked), bounds
    )


def is_novel(code: int) -> bool:
    return bool(code & _mask("novelty"))


def _name(code: int) -> str:
    return JOIN.join(filter(None, (words[code >> bit & len(words) - 1] for bit, words in _PARTS.values())))
