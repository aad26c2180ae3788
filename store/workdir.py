"""The folder that holds everything conro knows about one organisation."""

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conro.sessionizer.errors import InputError
from conro.store.files.locations import Location, locate, private_folder
from conro.store.files.locks import Lease, locked
from conro.store.files.notes import read_note, write_note

MANIFEST = "workdir.json"
LOCK = "state/lock"
CHECKPOINT = "state/checkpoint.json"
#: It exists from the moment that a backfill begins to write until the backfill has finished.
UNFINISHED_BACKFILL = "state/backfill.json"


@dataclass(frozen=True)
class Workdir:
    root: Location

    @classmethod
    def at(cls, location: str | Path) -> "Workdir":
        if isinstance(root := locate(location), Path) and root.is_file():
            raise InputError(f"{location}: a file, and the workdir must be a folder")
        return cls(root)

    @classmethod
    def existing(cls, location: str | Path) -> "Workdir":
        workdir = cls.at(location)
        if not workdir.manifest():
            raise InputError(f"{location}: not a conro workdir; `conro train` makes one")
        return workdir

    def __truediv__(self, name: str) -> Location:
        return self.root / name

    def manifest(self) -> dict[str, Any]:
        return read_note(self / MANIFEST)

    def settings(self) -> dict[str, Any]:
        """Return the settings that its sessions were made with."""
        return self.manifest().get("settings", {})

    def prepare(self, settings: Mapping[str, Any], fixed: tuple[str, ...]) -> None:
        """Create it if need be, and record `settings`. Once it holds events, those named in `fixed` cannot change."""
        recorded = self.settings()
        if self.holds_events():
            for name in fixed:
                if recorded.get(name, settings[name]) != settings[name]:
                    raise InputError(
                        f"{self.root} holds sessions made with {name} = {recorded[name]}, not {settings[name]}; "
                        "keep that, or backfill into a new workdir"
                    )
        if isinstance(self.root, Path) and not any(private_folder(self.root).iterdir()):
            self.root.chmod(0o700)
        if recorded != settings:
            write_note(self / MANIFEST, {"settings": settings})

    def holds_events(self) -> bool:
        """Tell whether any run has left sessions or state in it."""
        return any((self / "state/journal").glob("*")) or self.holds_sessions()

    def holds_sessions(self) -> bool:
        return any(any((self / name).glob("*/*.parquet")) for name in ("sessions", "state/gathered"))

    def locked(self) -> AbstractContextManager[Lease | None]:
        return locked(self / LOCK, f"{self.root} is in use by another stream or backfill; stop that first")

    def scratch_folder(self) -> Path | None:
        """Return where unnamed temporary files belong: inside the workdir, unless that is in a bucket."""
        return private_folder(self.root / "state") if isinstance(self.root, Path) else None

    def is_of_format_1(self) -> bool:
        """Tell whether it must be migrated before it is used."""
        return bool(self.manifest()) and json.loads((self / MANIFEST).read_bytes())["format"] == 1
