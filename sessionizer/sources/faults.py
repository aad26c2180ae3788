"""The rows of a block that give no event: each is rejected with a reason, or ignored by a rule."""

from collections import Counter

import numpy as np


class Faults:
    """The first fault that is found in a row is the one that is reported."""

    def __init__(self, size: int) -> None:
        self.dropped = np.zeros(size, bool)
        self.reasons: dict[int, str] = {}
        self.ignored: Counter[str] = Counter()

    def reject(self, row: int | np.integer, reason: str) -> None:
        if not self.dropped[row]:
            self.reasons[int(row)] = reason
            self.dropped[row] = True

    def reject_all(self, rows: np.ndarray, reason: str) -> None:
        self.reasons |= dict.fromkeys(rows[~self.dropped[rows]].tolist(), reason)
        self.dropped[rows] = True

    def ignore(self, rows: np.ndarray | list[int], rule: str) -> None:
        if count := int(np.count_nonzero(~self.dropped[rows])):
            self.ignored[rule] += count
            self.dropped[rows] = True

    def add(self, other: "Faults", rows: np.ndarray) -> None:
        """Take in the faults of a part of the block. `rows` gives the place here of each of its rows."""
        self.dropped[rows] |= other.dropped
        self.reasons |= {int(rows[row]): reason for row, reason in other.reasons.items()}
        self.ignored += other.ignored
