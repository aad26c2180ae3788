"""The folder that holds everything conro knows about one organisation."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conro.sessionizer.errors import ConroError, InputError
from conro.store.files import private_folder, put

FORMAT = 1
MANIFEST = "workdir.json"


@dataclass(frozen=True)
class Workdir:
    root: Path

    @classmethod
    def at(cls, location: str | Path) -> "Workdir":
        if "://" in str(location):
            raise InputError(f"{location}: the workdir must be a folder, on this machine or mounted on it")
        if Path(location).is_file():
            raise InputError(f"{location}: a file, and the workdir must be a folder")
        return cls(Path(location).absolute())

    @classmethod
    def existing(cls, location: str | Path) -> "Workdir":
        workdir = cls.at(location)
        if not workdir.manifest():
            raise InputError(f"{location}: not a conro workdir; `conro train` makes one")
        return workdir

    def __truediv__(self, name: str) -> Path:
        return self.root / name

    def manifest(self) -> dict[str, Any]:
        try:
            manifest = json.loads((self / MANIFEST).read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise InputError(f"{self / MANIFEST}: damaged: {error}") from error
        if manifest.get("format") != FORMAT:
            raise InputError(f"{self.root}: a workdir of format {manifest.get('format')}; upgrade conro to open it")
        return manifest

    def settings(self) -> dict[str, Any]:
        """The settings that its sessions were made with."""
        return self.manifest().get("settings", {})

    def prepare(self, settings: Mapping[str, Any], fixed: tuple[str, ...]) -> None:
        """Create it if need be, and record `settings`. Once it holds events, those named in `fixed` cannot change."""
        recorded = self.settings()
        if (self / "sessions").exists() or (self / "state/checkpoint.db").exists():
            for name in fixed:
                if recorded.get(name, settings[name]) != settings[name]:
                    raise InputError(
                        f"{self.root} holds sessions made with {name} = {recorded[name]}, not {settings[name]}; "
                        "keep that, or backfill into a new workdir"
                    )
        if not any(private_folder(self.root).iterdir()):
            self.root.chmod(0o700)
        if recorded != settings:
            put(self / MANIFEST, json.dumps({"format": FORMAT, "settings": settings}, indent=1).encode())

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One stream or backfill at a time. The lock dies with its process."""
        from filelock import FileLock, Timeout

        lock = FileLock(private_folder(self / "state") / "lock", timeout=0, mode=0o600)
        try:
            lock.acquire()
        except Timeout:
            raise ConroError(f"{self.root} is in use by another stream or backfill; stop that first") from None
        try:
            yield
        finally:
            lock.release()
