"""A folder of growing log files, as a feed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import blake2b
from pathlib import Path
from typing import IO

from conro.pipeline.elements import Message
from conro.pipeline.reading.feed import Announcement
from conro.sessionizer.errors import InputError
from conro.sessionizer.files.lines import Lines
from conro.sessionizer.files.unpacking import Allowance, decompressed, reading
from conro.sessionizer.reading.logfile import LogFile
from conro.sessionizer.reading.parser import Block, Parser
from conro.sessionizer.sources.cert import lacking
from conro.sessionizer.sources.mappings import may_be_log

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

    def __init__(self, folder: Path, parser: Parser, positions: dict[str, int], finished: bool) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        self.positions, self._folder, self._parser = positions, folder, parser
        self._finished = finished  # whether a last line without an end is whole
        self._files: dict[str, _Followed] = {}
        self._names: dict[tuple[Path, int, int, int], str | None] = {}

    def look(self) -> dict[str, int]:
        names, paths = {}, dict[str, tuple[Path, int]]()
        for path in sorted(self._folder.rglob("*")):
            if (may_be_log(path.name) or self._parser.formats.of_file(path.name)) and path.is_file():
                with reading(str(path)):
                    status = path.stat()
                    version = path, status.st_ino, status.st_mtime_ns, status.st_size
                    names[version] = self._names[version] if version in self._names else self._identify(path)
                if name := names[version]:
                    paths.setdefault(name, (path, status.st_size))
        self._names = names
        for name in self._files.keys() - paths.keys():
            if not self._files[name].behind:
                self._files.pop(name).stream.close()
        for name, (path, size) in paths.items():
            if name not in self._files or self._files[name].path != path:
                self._open(name, path)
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
        kinds = {self._parser.formats[file.first_block.log].kind for file in self._files.values()}
        return [f"{log}.csv" for log in lacking(kinds)]

    def close(self) -> None:
        for file in self._files.values():
            file.stream.close()

    def _log_file(self, path: Path, stream: IO[bytes]) -> LogFile:
        unpacked = decompressed(path.name, stream, Allowance(str(path), path.stat().st_size))
        return LogFile(self._parser, str(path), unpacked)

    def _first_block(self, path: Path) -> Block | None:
        with path.open("rb") as stream:
            return self._log_file(path, stream).read(HEAD_BYTES, self._finished)

    def _identify(self, path: Path) -> str | None:
        block = self._first_block(path)
        return f"{block.log}:{blake2b(block.lines.raw(0), digest_size=8).hexdigest()}" if block else None

    def _open(self, name: str, path: Path) -> None:
        with reading(str(path)):
            if first_block := self._first_block(path):
                if name in self._files:
                    self._files[name].stream.close()
                stream = path.open("rb")
                self._files[name] = _Followed(path, stream, self._log_file(path, stream), first_block)
