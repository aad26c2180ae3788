"""Divides the users among a new number of shards. Stored sessions and alerts stay where they are."""

import pyarrow as pa

from conro.pipeline.elements import Batch
from conro.pipeline.job import Job
from conro.pipeline.state.organisation import by_user
from conro.pipeline.state.rescoring import set_aside_folder
from conro.pipeline.state.shard import Shard
from conro.sessionizer.columnar.columns import millis
from conro.sessionizer.errors import InputError
from conro.sessionizer.events import in_millis
from conro.sessionizer.sessions.external_sort import shard_of
from conro.store.sessions.parquet import stored_sessions
from conro.store.state.set_aside import SetAside


def resharded(job: Job, old: list[Shard]) -> list[Shard]:
    watermark = max(shard.watermark for shard in old)
    _refuse_unfinished_work(job, old, watermark)
    profiles = {user: profile for shard in old for user, profile in shard.profiles.items()}
    revised_at = max(shard.revised_at for shard in old)
    return new_shards(job, pa.concat_tables(shard.held for shard in old), profiles, watermark, revised_at)


def new_shards(job: Job, held: pa.Table, profiles: dict[str, bytes], watermark: int, revised_at: int) -> list[Shard]:
    """Make the job's shards from everyone's profiles and the events of everyone's open sessions."""
    homes = dict(zip(profiles, shard_of(pa.array(profiles.keys(), pa.string()), job.shards).tolist(), strict=True))
    shards = []
    for number, batch in by_user(Batch(held, 0, watermark), job.shards):
        shard = Shard(job)
        shard.revised_at = revised_at
        shard.advance(batch)
        shard.set_profiles({user: profile for user, profile in profiles.items() if homes[user] == number})
        shards.append(Shard(job, shard.snapshot()))
    return shards


def _refuse_unfinished_work(job: Job, old: list[Shard], watermark: int) -> None:
    """What a killed run wrote is overwritten by its repeat only while the shards are the same."""
    recent = stored_sessions(job.workdir, ["closed"], since=watermark - in_millis(job.rules.longest))
    is_ahead = any((millis(sessions["closed"]) > watermark).any() for sessions in recent)
    set_aside = (
        SetAside.sealed_after(set_aside_folder(job.workdir, number), shard.revised_at)
        for number, shard in enumerate(old)
    )
    if is_ahead or any(set_aside):
        raise InputError(
            f"the last run on {job.workdir.root} did not finish; run it again with shards = {len(old)}, or run "
            "`conro rebuild`, before changing that setting"
        )
