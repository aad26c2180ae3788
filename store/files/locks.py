"""One holder at a time: a file lock on a disk, and in an object store a lease that its holder keeps renewing."""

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
    """Another process holds it."""


@contextmanager
def locked(path: Location, busy: str | None = None) -> Iterator["Lease | None"]:
    """Waits for it or, given a `busy` message, raises that. A holder that dies lets go: at once, or within a minute."""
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
    """Taken, renewed and given up by conditional writes alone."""

    def __init__(self, path: ObjectPath, busy: str | None) -> None:
        self._path, self._released = path, threading.Event()
        while not self._take():
            if busy:
                raise Busy(busy)
            time.sleep(0.1)
        self._renewing = threading.Thread(target=self._renew, daemon=True)
        self._renewing.start()

    def check(self) -> None:
        """Call it before a write that only the holder may make."""
        if time.time() > self._until:
            raise ConroError(f"the lease {self._path} ran out, so another process may hold it now")

    def release(self) -> None:
        self._released.set()
        self._renewing.join()
        with suppress(ConroError):
            self._write(self._version, 0)

    def _take(self) -> bool:
        expected: Any = "create"
        with suppress(FileNotFoundError):
            text, expected = self._path.read_versioned()
            if json.loads(text)["until"] > time.time():
                return False
        try:
            self._write(expected, time.time() + LEASE_SECONDS)
        except ChangedMeanwhile:
            return False
        return True

    def _renew(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 4):
            with suppress(ConroError):
                self._write(self._version, time.time() + LEASE_SECONDS)

    def _write(self, expected: Any, until: float) -> None:
        self._version = self._path.write(json.dumps({"until": until, "nonce": uuid.uuid4().hex}).encode(), expected)
        self._until = until
