"""A verdict on a stretch of one person's time, and the one rule for which sessions it covers."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any


class Verdict(IntEnum):
    UNLABELLED = 0
    BENIGN = 1
    MALICIOUS = 2
    UNKNOWN = 3


@dataclass(frozen=True)
class Window:
    """A verdict on a user's sessions that overlap a range of time, both ends included.

    With a `session_id` it was given on that one session, and it follows the session if that is cut again.
    """

    user: str
    start: int
    end: int
    verdict: Verdict
    pc: str = ""
    scenario: str = ""
    session_id: str = ""

    def covers(self, session_id: Any, user: Any, pc: Any, start: Any, end: Any) -> Any:
        """Tell whether it covers a session. Given numpy arrays, it answers for each. Names are in upper case."""
        # A range that names no host means all hosts. A session that has none is a session like any other.
        on_any_host = not self.pc and not self.session_id
        is_there = (user == self.user.upper()) & ((pc == self.pc.upper()) | on_any_host)
        is_named = (session_id == self.session_id) & bool(self.session_id)
        return is_named | (is_there & (start <= self.end) & (end >= self.start))
