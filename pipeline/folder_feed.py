"""A folder of growing log files, as a feed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path
from typing import IO

from conro.pipeline.elements import Message
from conro.pipeline.feed import Announcement
from conro.sessionizer.errors import InputError
from conro.sessionizer.files import decompressed, reading
from conro.sessionizer.lines import Lines
from conro.sessionizer.logfile import LogFile
from conro.sessionizer.logs import LOGS, log_of
from conro.sessionizer.parser import Block

BLOCK_BYTES = 2 << 20
HEAD_BYTES = 1 << 16


@dataclass
class _Followed:
    path: Path
    stream: IO[bytes]
    file: LogFile
    first_block: Block
    size: int = 0
    behind: bool = True


class FolderFeed:
    """A file is known by its first record, not its name: so one that is rotated, or compressed, is not read again."""

    def __init__(self, folder: Path, positions: dict[str, int], finished: bool) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        self.positions, self._folder = positions, folder
        self._finished = finished  # whether a last line without an end is whole
        self._files: dict[str, _Followed] = {}
        self._names: dict[tuple[Path, int, int, int], str | None] = {}

    def look(self) -> dict[str, int]:
        names, paths = {}, dict[str, tuple[str, Path, int]]()
        for path in sorted(self._folder.rglob("*")):
            if (log := log_of(path.name)) and path.is_file():
                with reading(str(path)):
                    status = path.stat()
                    version = path, status.st_ino, status.st_mtime_ns, status.st_size
                    names[version] = self._names.get(version) or self._identify(log, path)
                if name := names[version]:
                    paths.setdefault(name, (log, path, status.st_size))
        self._names = names
        for name in self._files.keys() - paths.keys():
            if not self._files[name].behind:
                self._files.pop(name).stream.close()
        for name, (log, path, size) in paths.items():
            if name not in self._files or self._files[name].path != path:
                self._open(name, log, path)
            file = self._files[name]
            file.behind, file.size = file.behind or size != file.size, size
        return {name: file.size for name, file in self._files.items()}

    def behind(self) -> set[str]:
        return {name for name, file in self._files.items() if file.behind}

    def poll(self, partitions: set[str]) -> Iterator[tuple[str, Block]]:
        for name in sorted(partitions):
            followed, read = self._files[name], self.positions.get(name, 0)
            while (block := followed.file.read(BLOCK_BYTES, self._finished)) and block.lines.positions[-1] <= read:
                pass
            if block:
                self.positions[name] = int(block.lines.positions[-1])
                yield name, replace(block, lines=block.lines[block.lines.positions > read])
            else:
                followed.behind = False

    def heads(self) -> Iterator[Block]:
        for followed in self._files.values():
            with reading(str(followed.path)), followed.path.open("rb") as file:
                file.seek(max(followed.size - HEAD_BYTES, 0))
                yield replace(followed.first_block, lines=Lines.of_text(file.read(HEAD_BYTES))[1:-1])

    def verdicts(self) -> list[Message]:
        return []

    def announcement(self) -> Announcement:
        return Announcement()

    def acknowledge(self) -> None:
        """Files keep no record of their readers."""

    def lag(self) -> int | None:
        return None if self.behind() else 0

    def missing(self) -> list[str]:
        return [f"{log}.csv" for log in LOGS if all(file.file.log != log for file in self._files.values())]

    def close(self) -> None:
        for file in self._files.values():
            file.stream.close()

    def _first_block(self, log: str, path: Path) -> Block | None:
        with path.open("rb") as stream:
            return LogFile(log, str(path), decompressed(path.name, stream)).read(HEAD_BYTES, self._finished)

    def _identify(self, log: str, path: Path) -> str | None:
        block = self._first_block(log, path)
        return f"{log}:{blake2b(block.lines.raw(0), digest_size=8).hexdigest()}" if block else None

    def _open(self, name: str, log: str, path: Path) -> None:
        with reading(str(path)):
            if first_block := self._first_block(log, path):
                if name in self._files:
                    self._files[name].stream.close()
                stream = path.open("rb")
                file = LogFile(log, str(path), decompressed(path.name, stream))
                self._files[name] = _Followed(path, stream, file, first_block)
