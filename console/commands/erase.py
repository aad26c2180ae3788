"""`conro erase`"""

import sys
import time

from conro.console.preparation import Setup
from conro.console.terminal import note, say
from conro.pipeline.erasure import carry_out_erasures, inventory
from conro.pipeline.state.driver import DriverState
from conro.sessionizer.errors import ConroError, InputError
from conro.store.files.locks import Busy
from conro.store.health import stream_state
from conro.store.state.erased import ErasureRequest, erasure_requests
from conro.store.triage.audit import now
from conro.store.triage.holds import holds

POLL_SECONDS = 0.5
OUT_OF_REACH = (
    "Out of conro's reach: Kafka's topics, alerts that were delivered, exports, backups, your own logs and files "
    "(the directory and the watchlist among them), and mentions in other people's events and alerts."
)


def erase(setup: Setup, name: str, why: str, by: str, yes: bool) -> None:
    workdir, user = setup.workdir, setup.person(name)
    if not why.strip():
        raise InputError("an erasure needs a reason in --why")
    if user in holds(workdir):
        raise InputError(f"{user} is on hold, so nothing of theirs may be removed; release the hold first")
    stream = stream_state(workdir)
    if stream["running"] and stream["on_cluster"]:
        raise ConroError("a stream on a cluster holds this workdir's state; stop it, erase, and restart it afresh")
    counts = inventory(workdir, user)
    say(f"This removes for good, of {user}:", *(f"  {count:,} {kind}" for kind, count in counts.items()))
    say("  their profile, open sessions and cases, their words in models and their pseudonym's key", OUT_OF_REACH)
    if not any(counts.values()):
        note(f"nothing is stored under the name {user}; check it")
    if not yes and not sys.stdin.isatty():
        raise InputError("nothing was erased: add --yes to go ahead")
    if not yes and input("Erase? [y/N] ").strip().lower() not in ("y", "yes"):
        note("nothing was erased")
        return
    unfinished = [request for request in erasure_requests(workdir) if request.user == user]
    request = unfinished[0] if unfinished else ErasureRequest(user, now(), by, why)
    request.write(workdir)
    _wait_for(setup, request)
    say(f"{user} has been erased")


def _wait_for(setup: Setup, request: ErasureRequest) -> None:
    """Carry the request out or, while a run has the workdir, wait until that has done it."""
    has_said = False
    while request.path(setup.workdir).exists():
        try:
            with DriverState.taking(setup.unprepared_job()) as driver:
                carry_out_erasures(driver)
        except Busy:
            if not has_said:
                note("the run that has the workdir will do it; the request stands even if you stop waiting")
            has_said = True
            time.sleep(POLL_SECONDS)
