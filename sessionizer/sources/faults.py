"""The rows of a block that give no event: rejected with a reason, or ignored by a rule."""

from collections import Counter

import numpy as np


class Faults:
    """Of two things said of one row, the first stands."""

    def __init__(self, size: int) -> None:
        self.dropped = np.zeros(size, bool)
        self.reasons: dict[int, str] = {}
        self.ignored: Counter[str] = Counter()

    def reject(self, row: int | np.integer, reason: str) -> None:
        if not self.dropped[row]:
            self.reasons[int(row)], self.dropped[row] = reason, True

    def ignore(self, rows: np.ndarray | list[int], rule: str) -> None:
        if count := int(np.count_nonzero(~self.dropped[rows])):
            self.ignored[rule] += count
            self.dropped[rows] = True

    def add(self, other: "Faults") -> None:
        """Of other rows of the same block."""
        self.dropped |= other.dropped
        self.reasons |= other.reasons
        self.ignored += other.ignored
