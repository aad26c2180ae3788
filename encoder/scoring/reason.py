"""One reason for a score."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reason:
    signal: str
    observed: str
    usual: str
    weight: float  # what it adds to the score
    events: list[int] = field(default_factory=list)  # places in the session's timeline, the weightiest first
    count: float = 0  # how many of the signal's things the session holds
    amount: float = 0  # how much they moved: bytes, pages or rows
    technique: str = ""  # MITRE ATT&CK's id and name
    borrower: str = ""  # the person who may have been using the account

    @property
    def text(self) -> str:
        return f"{self.observed}; {self.usual}"
