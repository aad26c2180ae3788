"""Where every record of a run went."""

from dataclasses import dataclass, fields

import pyarrow as pa


@dataclass
class Account:
    """Each field is also a Beam counter of the same name."""

    # What came in:
    read: int = 0
    carried: int = 0  # events of earlier runs that this one took up
    # Where it went:
    in_sessions: int = 0
    held: int = 0  # in open sessions
    waiting: int = 0  # for the watermark to reach them
    ignored: int = 0
    duplicates: int = 0
    rejected: int = 0
    expired: int = 0  # They belong to time that the retention has removed.
    erased: int = 0  # They are of somebody who has been erased.
    verdicts: int = 0
    # Of the events that named no user:
    inferred: int = 0  # One person was logged on there.
    ambiguous: int = 0  # Several were.
    unclaimed: int = 0  # Nobody was.
    # What came of it:
    late: int = 0  # events that joined time which had been scored already
    rescored_people: int = 0
    sessions: int = 0
    open_sessions: int = 0
    alerts: int = 0
    revised_alerts: int = 0
    suppressed: int = 0

    @classmethod
    def of_sessions(cls, sessions: pa.Table) -> "Account":
        return cls(sessions=len(sessions), in_sessions=int(sessions["events"].to_numpy().sum()))

    def add(self, other: "Account") -> None:
        for part in fields(self):
            setattr(self, part.name, getattr(self, part.name) + getattr(other, part.name))

    def minus(self, other: "Account") -> "Account":
        return Account(**{name: amount - getattr(other, name) for name, amount in vars(self).items()})

    @property
    def placed(self) -> int:
        """The events that have been through the sessionizer."""
        return self.in_sessions + self.held + self.duplicates

    @property
    def balanced(self) -> bool:
        left_out = self.ignored + self.rejected + self.expired + self.erased
        return self.read + self.carried == self.placed + self.waiting + left_out + self.verdicts

    @property
    def alerts_in_words(self) -> str:
        words = f"{self.alerts:,} alerts"
        if self.suppressed:
            words += f", and {self.suppressed:,} more that are suppressed"
        if self.revised_alerts:
            words += f"; {self.revised_alerts:,} updates to alerts"
        return words

    def __str__(self) -> str:
        came_in = f"{self.read:,} records read"
        if self.carried:
            came_in += f" + {self.carried:,} from earlier runs"
        went = [
            f"{self.in_sessions:,} in {self.sessions:,} sessions",
            f"{self.held:,} in {self.open_sessions:,} open sessions",
            f"{self.ignored:,} ignored",
            f"{self.duplicates:,} duplicates",
            f"{self.rejected:,} rejected",
        ]
        occasional = {
            "waiting for the watermark": self.waiting,
            "past the retention": self.expired,
            "of erased people": self.erased,
            "verdicts": self.verdicts,
        }
        went += [f"{count:,} {words}" for words, count in occasional.items() if count]
        return f"{came_in} {'=' if self.balanced else '≠'} {' + '.join(went)}"
