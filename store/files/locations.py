"""Files that only their owner can read, and that are either whole or absent."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Generic, TypeVar, cast

from conro.sessionizer.errors import InputError
from conro.store.files.objects import ObjectPath

Location = Path | ObjectPath
Read = TypeVar("Read")


def locate(location: str | Path) -> Location:
    scheme, remote, rest = str(location).partition("://")
    if not remote:
        return Path(location).absolute()
    bucket, _, key = rest.strip("/").partition("/")
    if scheme not in ("gs", "s3") or not key:
        raise InputError(f"{location}: give a folder, gs://BUCKET/FOLDER or s3://BUCKET/FOLDER")
    return ObjectPath(f"{scheme}://{bucket}", PurePosixPath(key))


def listing(folder: Location, pattern: str) -> list[Location]:
    return sorted(cast(Iterable[Location], folder.glob(pattern)), key=str)


class Changes(Generic[Read]):
    """Follows files that are each replaced whole."""

    def __init__(self, folder: Location, pattern: str, read: Callable[[Location], Read]) -> None:
        self._folder, self._pattern, self._read = folder, pattern, read
        self._versions: dict[Location, tuple[object, float, int]] = {}

    def look(self) -> dict[Location, Read | None]:
        """Return what each file that has changed since the last look holds, or None for one that has gone."""
        versions, changed = {}, dict[Location, Read | None]()
        for path in listing(self._folder, self._pattern):
            with suppress(FileNotFoundError):  # A run has removed it since it was listed.
                status = path.stat()
                if self._versions.get(path) != (version := (status.st_ino, status.st_mtime, status.st_size)):
                    changed[path] = self._read(path)
                versions[path] = version
        gone, self._versions = self._versions.keys() - versions.keys(), versions
        return changed | dict.fromkeys(gone)


def empty(folder: Location) -> None:
    """Remove the files that lie directly in it."""
    for path in listing(folder, "*"):
        path.unlink(missing_ok=True)


def remove_tree(folder: Location) -> None:
    """Remove a folder with all that lies in it, at most two levels down."""
    if isinstance(folder, Path):
        shutil.rmtree(folder, ignore_errors=True)
        return
    for path in listing(folder, "*") + listing(folder, "*/*"):
        path.unlink()


def private_folder(path: Path) -> Path:
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(0o700, exist_ok=True)
    return path


def put(path: Location, data: bytes | memoryview) -> None:
    """Replace a file whole. When this returns, a power cut will not undo it."""
    if isinstance(path, ObjectPath):
        path.write(data)
        return
    draft = private_folder(path.parent) / f".{path.name}.draft"
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
