"""Where the last run stopped: the reader's place and each shard's journal, saved in one transaction."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from conro.sessionizer.errors import ConroError, InputError
from conro.store.files import private_folder
from conro.store.workdir import Workdir

FORMAT = 1
_ENTRY_BYTES = 1 << 28  # SQLite holds at most 1 GB in a row


class Journal:
    """One shard's entries, with the changes that the next commit will save. Beam's bag state has the same methods."""

    def __init__(self, checkpoint: "Checkpoint", shard: int) -> None:
        self._checkpoint, self._shard = checkpoint, shard
        self.cleared = False
        self.added: list[bytes] = []

    def read(self) -> list[bytes]:
        return ([] if self.cleared else self._checkpoint.entries(self._shard)) + self.added

    def add(self, entry: bytes) -> None:
        self.added.append(entry)

    def clear(self) -> None:
        self.cleared, self.added = True, []


class Checkpoint:
    def __init__(self, workdir: Workdir) -> None:
        self._path = workdir / "state/checkpoint.db"

    def place(self) -> dict[str, Any]:
        return next((json.loads(text) for (text,) in self._select("SELECT json FROM place")), {})

    def entries(self, shard: int) -> list[bytes]:
        entries: list[bytes] = []
        for first, piece in self._select("SELECT first, piece FROM journal WHERE shard = ? ORDER BY id", shard):
            entries.append(piece if first else entries.pop() + piece)
        return entries

    def commit(self, place: Mapping[str, Any], journals: Mapping[int, Journal]) -> None:
        private_folder(self._path.parent)
        self._path.touch(0o600)
        with self._connected() as database, database:
            database.execute("BEGIN IMMEDIATE")
            database.execute("CREATE TABLE IF NOT EXISTS place (id INTEGER PRIMARY KEY, json TEXT)")
            database.execute(
                "CREATE TABLE IF NOT EXISTS journal (id INTEGER PRIMARY KEY, shard INT, first INT, piece BLOB)"
            )
            database.execute("CREATE INDEX IF NOT EXISTS by_shard ON journal (shard)")
            database.execute(f"PRAGMA user_version = {FORMAT}")
            database.execute("REPLACE INTO place VALUES (0, ?)", [json.dumps(place)])
            for shard, journal in journals.items():
                if journal.cleared:
                    database.execute("DELETE FROM journal WHERE shard = ?", [shard])
                pieces = (
                    (shard, not at, memoryview(entry)[at : at + _ENTRY_BYTES])
                    for entry in journal.added
                    for at in range(0, len(entry), _ENTRY_BYTES)
                )
                database.executemany("INSERT INTO journal (shard, first, piece) VALUES (?, ?, ?)", pieces)
        for journal in journals.values():
            journal.cleared, journal.added = False, []

    def _select(self, query: str, *values: int) -> list[tuple[Any, ...]]:
        if not self._path.exists():
            return []
        with self._connected() as database:
            found = database.execute("PRAGMA user_version").fetchone()[0]
            if found > FORMAT:
                raise InputError(f"{self._path}: a checkpoint of format {found}; upgrade conro to read it")
            return database.execute(query, values).fetchall() if found else []

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=60, isolation_level=None)) as database:
                yield database
        except sqlite3.Error as error:
            raise ConroError(f"{self._path}: {error}") from error
