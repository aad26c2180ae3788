"""Locks with one holder at a time: a file lock on a disk, and in an object store a lease that its holder renews."""

import json
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from conro.sessionizer.errors import ConroError
from conro.store.files.locations import Location, private_folder
from conro.store.files.objects import ChangedMeanwhile, ObjectPath

LEASE_SECONDS = 60.0


class Busy(ConroError):
    """Another process holds the lock."""


@contextmanager
def locked(path: Location, busy: str | None = None) -> Iterator["Lease | None"]:
    """Hold a lock. If it is taken, wait for it or, given a `busy` message, raise Busy with that.

    A holder that dies lets go at once on a disk, and within a minute in an object store.
    """
    if isinstance(path, ObjectPath):
        lease = Lease(path, busy)
        try:
            yield lease
        finally:
            lease.release()
        return
    from filelock import FileLock, Timeout

    lock = FileLock(private_folder(path.parent) / path.name, timeout=0 if busy else -1, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        raise Busy(busy) from None
    try:
        yield None
    finally:
        lock.release()


def is_locked(path: Location) -> bool:
    try:
        with locked(path, "busy"):
            return False
    except Busy:
        return True


class Lease:
    """An object that names its holder and an expiry, and is changed only by conditional writes.

    A write can succeed although its reply is lost. So the holder goes by the nonce that it reads back, and not by the
    replies that it got.
    """

    def __init__(self, path: ObjectPath, busy: str | None) -> None:
        self._path = path
        self._nonce = uuid.uuid4().hex
        self._until = 0.0
        self._released = threading.Event()
        while not self._take():
            if busy:
                raise Busy(busy)
            time.sleep(0.1)
        self._renewing = threading.Thread(target=self._renew, daemon=True)
        self._renewing.start()

    def check(self) -> None:
        """Raise an error unless the lease is still held. Call this before a write that only the holder may make."""
        if time.time() > self._until:
            raise ConroError(f"the lease {self._path} ran out, so another process may hold it now")

    def release(self) -> None:
        self._released.set()
        self._renewing.join()
        self._set_expiry(0)

    def _take(self) -> bool:
        version: Any = "create"
        with suppress(FileNotFoundError):
            lease, version = self._read()
            if lease["until"] > time.time():
                return False
        try:
            self._write(version, time.time() + LEASE_SECONDS)
        except ChangedMeanwhile:
            return False
        return True

    def _renew(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 4):
            self._set_expiry(time.time() + LEASE_SECONDS)

    def _set_expiry(self, until: float) -> None:
        """Change the expiry if the lease is still this holder's. After a failure, the old expiry stands."""
        with suppress(ConroError, FileNotFoundError):
            lease, version = self._read()
            if lease["nonce"] == self._nonce:
                self._write(version, until)

    def _write(self, version: Any, until: float) -> None:
        lease = {"until": until, "nonce": self._nonce}
        try:
            self._path.write(json.dumps(lease).encode(), version)
        except ConroError:
            with suppress(FileNotFoundError):
                if self._read()[0] == lease:  # The write arrived, and only its reply was lost.
                    self._until = until
                    return
            raise
        self._until = until

    def _read(self) -> tuple[dict[str, Any], dict[str, Any]]:
        text, version = self._path.read_versioned()
        return json.loads(text), version
