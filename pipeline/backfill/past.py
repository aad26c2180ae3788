"""The part of an archive that lies in time which the workdir has scored already."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from conro.pipeline.account import Account
from conro.pipeline.backfill.intake import SLICE_EVENTS
from conro.pipeline.elements import Batch
from conro.pipeline.results.scoring import score_sessions
from conro.pipeline.results.writing import write_results
from conro.pipeline.state.driver import DriverState
from conro.pipeline.state.late_presence import RETRACTED, arrivals_among, logons_among, reclaimed
from conro.pipeline.state.organisation import OrganisationState, by_user
from conro.pipeline.state.rescoring import Rescoring
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.columnar.compact import joined, plain
from conro.sessionizer.events import EVENTS, TIME, in_millis, no_events, with_fields
from conro.sessionizer.identity.names import are_host_users
from conro.sessionizer.profiles.organisation import MEMORY
from conro.sessionizer.sessions.duplicates import is_echo, is_known
from conro.sessionizer.sessions.external_sort import ExternalSort
from conro.sessionizer.sessions.times_by_user import first_times
from conro.store.sessions.history import stored_events
from conro.store.triage.audit import now


def add_to_the_past(driver: DriverState, events: ExternalSort, rescore: bool, count: Callable[[Account], None]) -> None:
    """Take the events before the watermark out of `events`, and rescore the people for whom any of them is new.

    With `rescore`, everyone whom those events name is scored again, even if none of them is new.
    """
    job = driver.job

    def write(shard: int, sessions: pa.Table) -> None:
        for scored in score_sessions(job, shard, sessions):
            count(write_results(job, shard, scored))

    rescorings = [Rescoring(job, number, shard) for number, shard in enumerate(driver.shards)]
    for new, duplicates in _compared_with_stored(driver, events, count):
        driver.organisation.restamp(new.filter(new["added"].to_numpy() != RETRACTED))  # It must know of them too.
        for shard, batch in by_user(Batch(new, 0, 0), job.shards):
            rescorings[shard].add(batch.table)
        for shard, batch in by_user(Batch(duplicates, 0, 0), job.shards) if rescore else ():
            rescorings[shard].include(first_times(batch.table["user"], batch.table["time"]))
    for shard, rescoring in enumerate(rescorings):
        for sessions, account in rescoring.run(None, from_first_session=True):
            count(account)
            write(shard, sessions)


def _compared_with_stored(
    driver: DriverState, events: ExternalSort, count: Callable[[Account], None]
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Give the events with their users and stamps, in slices of time: the new ones, and those that are stored.

    The organisation's state of that time is gone, so it is made again from the stored events and these.
    """
    job, watermark, first = driver.job, driver.position.watermark, events.first_time
    if first >= watermark:
        return
    stamp = now()
    mixed = ExternalSort(EVENTS, job.workdir.scratch_folder())
    last = first
    for part in events.slices(SLICE_EVENTS, end=watermark):
        mixed.add(with_fields(part.rows, added=np.full(len(part.rows), stamp)))
        last = int(millis(part.rows["time"]).max(initial=last))
    longest = in_millis(job.rules.longest)
    last = min(last + longest, watermark - 1)  # A new logon may give a person to the events of the next day.
    for stored in stored_events(job.workdir, first - MEMORY, last, longest):
        mixed.add(stored)
    for shard in driver.shards:
        mixed.add(shard.held)

    organisation = OrganisationState(job)
    arrivals = logons = no_events()
    for rows, start, end in mixed.slices(SLICE_EVENTS, end=last + 1):
        passed, account = organisation.advance(Batch(rows, start, end))
        is_archived = passed["added"].to_numpy() == stamp
        archived, stored = passed.filter(is_archived), passed.filter(~is_archived)
        is_recent = pc.field("time") >= pa.scalar(max(start - longest, 0), TIME)
        is_duplicate = is_known(archived, stored)
        is_duplicate |= is_echo(archived, ~is_duplicate, [logons.filter(is_recent), passed], job.rules)
        new = archived.filter(~is_duplicate)

        arrivals = pa.concat_tables([arrivals.filter(is_recent), arrivals_among(new)])
        logons = pa.concat_tables([logons.filter(is_recent), logons_among(passed)])
        moves = no_events()
        if len(arrivals):
            unclaimed = plain(stored.filter(are_host_users(stored["user"].cast(pa.string()))))
            moves = organisation.restamp(reclaimed(arrivals, unclaimed, logons, job.rules))
        count(Account(duplicates=int(is_duplicate.sum()), erased=account.erased, carried=len(moves)))
        # The stored events have passed through as well, so only the new ones are counted.
        unclaimed_now = are_host_users(new["user"].cast(pa.string()))
        count(Account(inferred=int(new["inferred"].to_numpy().sum()), unclaimed=int(unclaimed_now.sum())))
        yield joined([new, moves]), archived.filter(is_duplicate)
