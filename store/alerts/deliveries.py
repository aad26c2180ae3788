"""What each destination has been sent, and how its delivery is going. It is all in `delivery/DESTINATION/`."""

import time
from collections.abc import Collection
from dataclasses import asdict, dataclass, field

from conro.store.files.locations import Location, listing
from conro.store.files.notes import read_as, write_note
from conro.store.workdir import Workdir

DELIVERY = "delivery"
#: A delivery that has not reported for this long is taken to have died.
SILENT_SECONDS = 180


def destination_folder(workdir: Workdir, destination: str) -> Location:
    return workdir / DELIVERY / destination


@dataclass
class Receipts:
    """For the alerts of one alert file, by id, the last revision that was sent and the last that was passed over."""

    sent: dict[str, int] = field(default_factory=dict)
    passed: dict[str, int] = field(default_factory=dict)

    @classmethod
    def read(cls, workdir: Workdir, destination: str, alert_file: Location) -> "Receipts":
        return read_as(_receipts_path(workdir, destination, alert_file), cls) or cls()

    def write(self, workdir: Workdir, destination: str, alert_file: Location) -> None:
        path = _receipts_path(workdir, destination, alert_file)
        if self.sent or self.passed:
            write_note(path, asdict(self))
        else:
            path.unlink(missing_ok=True)

    def of_only(self, ids: Collection[str]) -> "Receipts":
        """Return these receipts without the alerts that have expired or been erased."""
        return Receipts(
            {id_: revision for id_, revision in self.sent.items() if id_ in ids},
            {id_: revision for id_, revision in self.passed.items() if id_ in ids},
        )


@dataclass
class DestinationHealth:
    """Times are in milliseconds since 1970."""

    name: str
    at: int = 0  # When this was written.
    stopped: bool = False
    waiting: int = 0  # The revisions that are still to be sent.
    sent: int = 0  # The revisions that have been sent, over all runs.
    last_sent: int | None = None
    error: str | None = None  # Why the last attempt failed. It holds no secret and no text of an alert.

    @classmethod
    def read(cls, workdir: Workdir, destination: str) -> "DestinationHealth | None":
        """Return None for a destination that is new to this workdir."""
        return read_as(destination_folder(workdir, destination) / "health.json", cls)

    def write(self, workdir: Workdir) -> None:
        self.at = int(time.time() * 1000)
        write_note(destination_folder(workdir, self.name) / "health.json", asdict(self))

    @property
    def running(self) -> bool:
        return not self.stopped and time.time() - self.at / 1000 < SILENT_SECONDS

    @property
    def warning(self) -> str | None:
        if self.error:
            return f"delivery to {self.name} is failing, with {self.waiting:,} waiting: {self.error}"
        if not self.running and (self.waiting or not self.stopped):
            return f"delivery to {self.name} is not running, and had {self.waiting:,} waiting when it last reported"
        return None


def destination_health(workdir: Workdir) -> list[DestinationHealth]:
    """Return the health of every destination that this workdir has delivered to."""
    found = (read_as(path, DestinationHealth) for path in listing(workdir / DELIVERY, "*/health.json"))
    return [health for health in found if health]


def _receipts_path(workdir: Workdir, destination: str, alert_file: Location) -> Location:
    return destination_folder(workdir, destination) / alert_file.parent.name / f"{alert_file.stem}.json"
