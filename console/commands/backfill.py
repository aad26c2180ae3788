"""`conro backfill`"""

from collections.abc import Sequence

from conro.console.preparation import Setup
from conro.console.terminal import note, say, showing_progress
from conro.pipeline.backfill import run as pipeline


def backfill(
    setup: Setup,
    location: str,
    model: str | None,
    close_open: bool,
    beam_arguments: Sequence[str],
    rescore: bool = False,
) -> None:
    job = setup.scoring_job(model)
    archive = setup.archive(location)
    with showing_progress() as progress:
        account = pipeline.backfill(job, archive, close_open, beam_arguments, progress, rescore)
    if account.open_sessions:
        note(f"{account.open_sessions:,} sessions are still open, saved for the next run; --close-open scores them")
    if account.duplicates and not account.sessions and not rescore:
        note("no session changed; --rescore scores the stored sessions of the archive's people and time again")
    setup.close_account(account, archive)
    say(account.alerts_in_words)
