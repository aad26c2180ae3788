"""The record of what the retention has removed."""

from dataclasses import asdict, dataclass, field

from conro.store.files.notes import read_as, write_note
from conro.store.workdir import Workdir

_FILE = "state/expiry.json"


@dataclass(frozen=True)
class Expiry:
    before: int = 0  # Sessions that closed before this log time may have been removed.
    spared: list[str] = field(default_factory=list)  # the people who were on hold at the last sweep
    swept_until: int = 0  # the limit of the last sweep, once that has finished

    @classmethod
    def read(cls, workdir: Workdir) -> "Expiry":
        return read_as(workdir / _FILE, cls) or cls()

    def write(self, workdir: Workdir) -> None:
        write_note(workdir / _FILE, asdict(self))
