"""Files that only their owner can read, and that are either whole or absent."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import cast

from conro.sessionizer.errors import InputError
from conro.store.objects import ObjectPath

Place = Path | ObjectPath


def locate(location: str | Path) -> Place:
    scheme, remote, rest = str(location).partition("://")
    if not remote:
        return Path(location).absolute()
    bucket, _, key = rest.strip("/").partition("/")
    if scheme not in ("gs", "s3") or not key:
        raise InputError(f"{location}: give a folder, gs://BUCKET/FOLDER or s3://BUCKET/FOLDER")
    return ObjectPath(f"{scheme}://{bucket}", PurePosixPath(key))


def listing(folder: Place, pattern: str) -> list[Place]:
    return sorted(cast(Iterable[Place], folder.glob(pattern)), key=str)


def empty(folder: Place) -> None:
    """Remove the files that lie directly in it."""
    for path in listing(folder, "*"):
        path.unlink(missing_ok=True)


def private_folder(path: Path) -> Path:
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(0o700, exist_ok=True)
    return path


def put(path: Place, data: bytes | memoryview) -> None:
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
