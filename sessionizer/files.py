"""The files of a folder or a tar archive, plain or compressed, local or remote, as streams of bytes."""

import bz2
import lzma
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, cast

import pyarrow as pa
from pyarrow import fs

from conro.sessionizer.errors import InputError

_TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".tar.zst")


def decompressed(name: str, stream: IO[bytes]) -> IO[bytes]:
    match PurePosixPath(name).suffix.lower():
        case ".gz" | ".tgz":
            return pa.CompressedInputStream(stream, "gzip")
        case ".zst":
            return pa.CompressedInputStream(stream, "zstd")
        case ".bz2" | ".tbz2":
            return cast(IO[bytes], bz2.BZ2File(stream))
        case ".xz":
            return lzma.LZMAFile(stream)
    return stream


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns a failure to read or unpack a file into an error that names it."""
    try:
        yield
    except (OSError, EOFError, tarfile.TarError, lzma.LZMAError, zlib.error, pa.ArrowInvalid) as error:
        raise InputError(f"{name}: cannot be read: {error}") from error


def walk(location: str, wanted: Callable[[str], object]) -> Iterator[tuple[str, IO[bytes]]]:
    """Each wanted file's name and contents. A stream is good until the next one is asked for.

    `wanted` sees the path below `location`. A tar archive is read once, in order, and nothing is unpacked to disk.
    """
    with reading(location):
        system, root = fs.FileSystem.from_uri(location if "://" in location else Path(location).absolute())
        top = system.get_file_info(root)
        if top.type == fs.FileType.NotFound:
            raise InputError(f"{location}: no such file or folder")
        if top.is_file and root.lower().endswith(_TAR_ENDINGS):
            with (
                system.open_input_stream(root, compression=None) as packed,
                tarfile.open(fileobj=decompressed(root, packed), mode="r|", bufsize=1 << 16) as tar,
            ):
                for member in tar:
                    if member.isfile() and wanted(member.name):
                        stream = cast(IO[bytes], tar.extractfile(member))
                        yield f"{location}:{member.name}", decompressed(member.name, stream)
            return
        found = [top] if top.is_file else system.get_file_info(fs.FileSelector(root, recursive=True))
        for path in sorted(info.path for info in found if info.is_file):
            below = path.removeprefix(top.path).lstrip("/")
            if wanted(below or top.base_name):
                with system.open_input_stream(path, compression=None) as stream:
                    yield f"{location.rstrip('/')}/{below}" if below else location, decompressed(path, stream)
