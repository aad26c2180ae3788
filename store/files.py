"""Files that only their owner can read, and that are either whole or absent."""

import os
from pathlib import Path


def private_folder(path: Path) -> Path:
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(0o700, exist_ok=True)
    return path


def put(path: Path, data: bytes | memoryview) -> None:
    """Replace a file whole. When this returns, a power cut will not undo it."""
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
