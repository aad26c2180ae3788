"""The folder that holds everything conro knows about one organisation."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conro.sessionizer.errors import InputError
from conro.store.files.locations import Location, locate, private_folder
from conro.store.files.locks import Lease, locked
from conro.store.files.notes import read_note, write_note

MANIFEST, CHECKPOINT = "workdir.json", "state/checkpoint.json"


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
        """The settings that its sessions were made with."""
        return self.manifest().get("settings", {})

    def prepare(self, settings: Mapping[str, Any], fixed: tuple[str, ...]) -> None:
        """Create it if need be, and record `settings`. Once it holds events, those named in `fixed` cannot change."""
        recorded = self.settings()
        if (self / CHECKPOINT).exists() or any((self / "sessions").glob("*/*")):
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

    def locked(self) -> AbstractContextManager[Lease | None]:
        return locked(self / "state/lock", f"{self.root} is in use by another stream or backfill; stop that first")

    @contextmanager
    def scratch(self, name: str) -> Iterator[Path]:
        """A private folder on this machine, emptied before and after: inside the workdir if that is on a disk."""
        folder = self.root / "state" / name if isinstance(self.root, Path) else Path(tempfile.mkdtemp(prefix="conro-"))
        shutil.rmtree(folder, ignore_errors=True)  # left by a run that was killed
        try:
            yield private_folder(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
