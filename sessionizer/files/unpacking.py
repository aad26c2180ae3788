"""The files of a folder or a tar archive, plain or compressed, local or remote, as streams of bytes."""

import bz2
import io
import lzma
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

import pyarrow as pa
from pyarrow import fs

from conro.sessionizer.errors import InputError

_TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".tar.zst")
#: Logs shrink 10 to 100 times. A file may unpack to this many times its size, or to the least, whichever is more.
MOST_RATIO, LEAST_ALLOWANCE = 500, 256 << 20


class Allowance:
    """Counts what one file on a disk unpacks to, with all that is packed inside it, and refuses too much."""

    def __init__(self, name: str, size: int) -> None:
        self._name = name
        self._limit = max(MOST_RATIO * size, LEAST_ALLOWANCE)
        self._spent = 0

    def spend(self, size: int) -> None:
        self._spent += size
        if self._spent > self._limit:
            raise InputError(
                f"{self._name}: unpacks to more than {MOST_RATIO} times its size, which is the limit; "
                "if it is a real log, unpack it first"
            )


class _Counted(io.RawIOBase):
    def __init__(self, stream: Any, allowance: Allowance) -> None:
        self._stream = stream
        self._allowance = allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._stream.readinto(buffer)
        self._allowance.spend(size)
        return size


def decompressed(name: str, stream: IO[bytes], allowance: Allowance) -> IO[bytes]:
    match PurePosixPath(name).suffix.lower():
        case ".gz" | ".tgz":
            unpacked = pa.CompressedInputStream(stream, "gzip")
        case ".zst":
            unpacked = pa.CompressedInputStream(stream, "zstd")
        case ".bz2" | ".tbz2":
            unpacked = bz2.BZ2File(stream)
        case ".xz":
            unpacked = lzma.LZMAFile(stream)  # noqa: SIM115
        case _:
            return stream
    return cast(IO[bytes], _Counted(unpacked, allowance))


def is_tar(location: str) -> bool:
    return location.lower().endswith(_TAR_ENDINGS)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a failure to read or unpack a file into an error that names it."""
    try:
        yield
    except (OSError, EOFError, tarfile.TarError, lzma.LZMAError, zlib.error, pa.ArrowInvalid) as error:
        raise InputError(f"{name}: cannot be read: {error}") from error


def walk(location: str, wanted: Callable[[str], object]) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield each wanted file's name and contents. A stream is good until the next one is asked for.

    `wanted` sees the path below `location`. A tar archive is read once, in order, and nothing is unpacked to disk.
    """
    with reading(location):
        system, root = fs.FileSystem.from_uri(location if "://" in location else Path(location).absolute())
        top = system.get_file_info(root)
        if top.type == fs.FileType.NotFound:
            raise InputError(f"{location}: no such file or folder")
        if top.is_file and is_tar(root):
            allowance = Allowance(location, top.size)
            with (
                system.open_input_stream(root, compression=None) as packed,
                tarfile.open(fileobj=decompressed(root, packed, allowance), mode="r|", bufsize=1 << 16) as tar,
            ):
                for member in tar:
                    if member.isfile() and wanted(member.name):
                        allowance.spend(member.size if member.issparse() else 0)
                        stream = cast(IO[bytes], tar.extractfile(member))
                        yield f"{location}:{member.name}", decompressed(member.name, stream, allowance)
            return
        found = [top] if top.is_file else system.get_file_info(fs.FileSelector(root, recursive=True))
        for path, size in sorted((info.path, info.size) for info in found if info.is_file):
            below = path.removeprefix(top.path).lstrip("/")
            if wanted(below or top.base_name):
                with system.open_input_stream(path, compression=None) as stream:
                    name = f"{location.rstrip('/')}/{below}" if below else location
                    yield name, decompressed(path, stream, Allowance(name, size))
