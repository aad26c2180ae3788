"""A path in an object store (gs://, s3://), with those methods of `pathlib.Path` that the workdir uses."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import PurePosixPath
from types import SimpleNamespace
from typing import Any

from conro.sessionizer.errors import ConroError, InputError


class ChangedMeanwhile(ConroError):
    """A conditional write found the object to be other than expected."""


@cache
def _store(bucket: str) -> Any:
    """Connect to a bucket, with the credentials that the environment provides."""
    try:
        from obstore.store import from_url
    except ImportError:
        raise InputError(f"{bucket}: a workdir in an object store needs conro's `cloud` extra") from None
    return from_url(bucket)


def _version(about: dict[str, Any]) -> dict[str, Any]:
    return {name: about[name] for name in ("e_tag", "version") if about[name] is not None}


@dataclass(frozen=True, order=True)
class ObjectPath:
    bucket: str  # It includes the scheme.
    key: PurePosixPath
    _listed: Any = field(default=None, compare=False, repr=False)  # Its metadata, if it came from a listing.

    def __truediv__(self, name: str) -> "ObjectPath":
        return ObjectPath(self.bucket, self.key / name)

    def __str__(self) -> str:
        return f"{self.bucket}/{self.key}"

    @property
    def name(self) -> str:
        return self.key.name

    @property
    def stem(self) -> str:
        return self.key.stem

    @property
    def parent(self) -> "ObjectPath":
        return ObjectPath(self.bucket, self.key.parent)

    def exists(self) -> bool:
        """Return whether an object has this key. A folder is not an object."""
        try:
            return bool(self.stat())
        except FileNotFoundError:
            return False

    def stat(self) -> SimpleNamespace:
        with self._asking() as store:
            about = self._listed or store.head(str(self.key))
        return SimpleNamespace(
            st_size=about["size"], st_mtime=about["last_modified"].timestamp(), st_ino=about["e_tag"]
        )

    def glob(self, pattern: str) -> Iterator["ObjectPath"]:
        with self._asking() as store:
            listing = store.list(str(self.key)).collect()
        wanted = pattern.split("/")
        for about in listing:
            parts = PurePosixPath(about["path"]).relative_to(self.key).parts
            if len(parts) == len(wanted) and all(map(fnmatchcase, parts, wanted)):
                yield ObjectPath(self.bucket, PurePosixPath(about["path"]), about)

    def read_bytes(self) -> bytes:
        return self.read_versioned()[0]

    def read_versioned(self) -> tuple[bytes, dict[str, Any]]:
        with self._asking() as store:
            found = store.get(str(self.key))
            version = _version(found.meta)
            return bytes(found.bytes()), version

    def write(self, data: bytes | memoryview, mode: Any = "overwrite") -> dict[str, Any]:
        """Write the object atomically. For a conditional write, `mode` is "create" or the version to replace."""
        with self._asking() as store:
            return _version(store.put(str(self.key), bytes(data), mode=mode, use_multipart=False))

    def unlink(self, missing_ok: bool = True) -> None:
        with suppress(FileNotFoundError), self._asking() as store:
            store.delete(str(self.key))

    @contextmanager
    def _asking(self) -> Iterator[Any]:
        store = _store(self.bucket)
        from obstore.exceptions import AlreadyExistsError, BaseError, PreconditionError

        try:
            yield store
        except (AlreadyExistsError, PreconditionError) as error:
            raise ChangedMeanwhile(f"{self} was changed by another process") from error
        except BaseError as error:
            raise ConroError(f"{self}: {str(error).splitlines()[0]}") from error
