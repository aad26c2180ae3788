"""A place that alerts are sent to, and the secrets that reach it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from conro.sessionizer.errors import ConroError, InputError
from conro.store.alerts.revisions import Finding

Kind = Literal["webhook", "splunk", "elasticsearch", "syslog", "apprise"]
#: OCSF's names of severities, and their ids.
SEVERITIES = {"informational": 1, "low": 2, "medium": 3, "high": 4, "critical": 5}
#: How long a destination may take to accept a connection, and then to answer.
TIMEOUT_SECONDS = 10.0


class DeliveryError(ConroError):
    """A destination did not take an alert. The message holds no secret and no text of the alert."""


@dataclass(frozen=True)
class Secret:
    """Where a secret is kept. It is read each time it is used, so that it can be rotated with no restart."""

    file: str | None = None
    variable: str | None = None

    def read(self) -> str | None:
        """Return None if neither a file nor a variable is named."""
        if self.file:
            try:
                text = Path(self.file).read_text("utf-8-sig")
            except (OSError, UnicodeError) as error:
                raise InputError(f"{self.file}: {getattr(error, 'strerror', 'not UTF-8 text')}") from None
        elif self.variable:
            text = os.environ.get(self.variable, "")
        else:
            return None
        if not text.strip():
            raise InputError(f"{self.file or f'the variable {self.variable}'} holds nothing")
        return text.strip()


@dataclass(frozen=True)
class Destination:
    name: str
    kind: Kind
    url: str | Secret
    token: Secret
    least_severity: int
    backfill: bool = False  # Whether it also gets the alerts that backfills raise.
    show_names: bool = False  # Whether chat and mail get names and reasons, and not only a pseudonym.
    index: str | None = None
    allow_http: bool = False
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    def address(self) -> str:
        return (self.url.read() or "") if isinstance(self.url, Secret) else self.url


@dataclass(frozen=True)
class Notice:
    """One revision of an alert, ready to be sent."""

    finding: Finding  # It includes the person's display name and department, and the link to the case.
    pseudonym: str

    @property
    def key(self) -> str:
        """The alert's id and revision, by which a receiver can tell a repeat."""
        return self.finding["metadata"]["uid"]


class Sender(Protocol):
    """Creating a sender checks its destination's settings, and raises InputError if they cannot work."""

    def send(self, notice: Notice) -> None:
        """Return once the destination has taken the notice, or raise a ConroError."""


def cause_of(error: BaseException) -> str:
    """Describe a failure by its innermost cause, since the messages around that may quote a URL or a header."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, TimeoutError):
        return f"no answer within {TIMEOUT_SECONDS:g} seconds"
    return getattr(error, "strerror", None) or type(error).__name__
