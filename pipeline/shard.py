"""The state of one share of the users: their open sessions and their profiles, kept in a journal."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import pyarrow as pa

from conro.pipeline.account import Account
from conro.pipeline.elements import Batch
from conro.pipeline.job import Job
from conro.sessionizer.columns import from_bytes, to_bytes
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import no_events
from conro.sessionizer.profiles import describe, is_forgotten
from conro.sessionizer.sessions import sessionize

FORMAT = 1
#: A journal is written afresh once it is this much larger than twice the state that it describes.
SLACK_BYTES = 1 << 20
MOST_ENTRIES = 500


class Journal(Protocol):
    """Beam's bag state on a cluster, and the checkpoint's rows in the embedded run."""

    def read(self) -> Iterable[bytes]: ...
    def add(self, entry: bytes) -> None: ...
    def clear(self) -> None: ...


class Advance(NamedTuple):
    sessions: pa.Table  # described, and ready to score
    account: Account  # but for those sessions, which count once they are stored


class Shard:
    def __init__(self, job: Job, entries: Iterable[bytes] = ()) -> None:
        self._job = job
        self.watermark = self._journal_bytes = self._entries = self._length = 0
        self.profiles: dict[str, bytes] = {}
        events = [no_events()]
        for entry in sorted(entries, key=lambda entry: entry[:16]):  # a bag keeps no order
            version, self._entries, self.watermark, size = (int.from_bytes(entry[k : k + 8]) for k in range(0, 32, 8))
            if version != FORMAT:
                raise InputError(f"the saved state is of format {version}; upgrade conro to go on from it")
            events.append(from_bytes(entry[32 : 32 + size]))
            self.profiles.update(zip(*from_bytes(entry[32 + size :]).to_pydict().values(), strict=True))
            self._journal_bytes, self._length = self._journal_bytes + len(entry), self._length + 1
        # The sessions that this closes were given out before: only what is left open is wanted.
        self.held, _, _, self.open_sessions = sessionize(
            no_events(), pa.concat_tables(events), self.watermark, job.rules
        )
        self._profile_bytes = sum(map(len, self.profiles.values()))

    def advance(self, batch: Batch, journal: Journal | None = None) -> Advance:
        self.watermark = max(self.watermark, batch.watermark)
        step = sessionize(self.held, batch.table, self.watermark, self._job.rules, batch.close_open)
        account = Account(
            held=len(step.state) - len(self.held),
            open_sessions=step.open_sessions - self.open_sessions,
            duplicates=step.duplicates,
        )
        self.held, self.open_sessions = step.state, step.open_sessions
        sessions, changed = self.learn(step.sessions)
        if journal:
            size = self._journal_bytes + batch.table.nbytes + sum(map(len, changed.values()))
            if (
                batch.close_open
                or self._length > MOST_ENTRIES
                or size > 2 * (self.held.nbytes + self._profile_bytes) + SLACK_BYTES
            ):
                self.rewrite(journal)
            elif len(batch.table) or changed:
                journal.add(self._entry(batch.table, changed))
        return Advance(sessions, account)

    def learn(self, sessions: pa.Table) -> tuple[pa.Table, dict[str, bytes]]:
        """Describe closed sessions, and add them to the profiles."""
        described, changed = describe(self.profiles, sessions, self._job.organisation)
        self._profile_bytes += sum(len(new) - len(self.profiles.get(user, b"")) for user, new in changed.items())
        self.profiles |= changed
        return described, changed

    def rewrite(self, journal: Journal) -> None:
        journal.clear()
        journal.add(self.snapshot())

    def snapshot(self) -> bytes:
        """One entry that stands for the whole journal."""
        self._journal_bytes = self._length = 0
        self.profiles = {user: kept for user, kept in self.profiles.items() if not is_forgotten(kept, self.watermark)}
        self._profile_bytes = sum(map(len, self.profiles.values()))
        return self._entry(self.held, self.profiles)

    def _entry(self, events: pa.Table, profiles: dict[str, bytes]) -> bytes:
        self._entries, self._length = self._entries + 1, self._length + 1
        packed = to_bytes(events)
        people = pa.table(
            [pa.array(profiles.keys(), pa.string()), pa.array(profiles.values(), pa.large_binary())],
            ["user", "profile"],
        )
        head = [number.to_bytes(8) for number in (FORMAT, self._entries, self.watermark, len(packed))]
        entry = b"".join([*head, packed, to_bytes(people)])
        self._journal_bytes += len(entry)
        return entry
