"""One reason for a score."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reason:
    signal: str
    observed: str
    usual: str
    weight: float  # what it adds to the score
    events: list[int] = field(default_factory=list)  # places in the session's timeline

    @property
    def text(self) -> str:
        return f"{self.observed}; {self.usual}"
