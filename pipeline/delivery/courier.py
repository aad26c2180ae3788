"""Keeps one destination up to date with the workdir's alerts, at least once each, in a thread of its own."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from conro.pipeline.delivery.destination import Destination
from conro.pipeline.delivery.notices import Notices
from conro.pipeline.delivery.outbox import Outbox
from conro.pipeline.delivery.senders import sender_for
from conro.sessionizer.errors import ConroError
from conro.store.alerts.deliveries import DestinationHealth, destination_folder
from conro.store.alerts.revisions import id_of
from conro.store.alerts.standing import Triage
from conro.store.files.locks import Busy, locked
from conro.store.workdir import Workdir

#: The alert files are looked at this often, and receipts are saved this often while there is much to send.
ROUND_SECONDS = 1.0
#: Where looking is slow, as in a large bucket, a courier rests this many times as long as a look took.
REST_FACTOR = 20
LONGEST_WAIT_SECONDS = 60.0
REPORT_SECONDS = 30.0
#: A process that was told to stop waits this long for what is being sent.
PARTING_SECONDS = 5.0

log = logging.getLogger(__name__)


class Courier:
    def __init__(self, workdir: Workdir, destination: Destination, desk_url: str, history: bool = False) -> None:
        """Check the destination's settings. One that is new to the workdir starts after the alerts there are."""
        self._workdir = workdir
        self._destination = destination
        self._history = history
        self._sender = sender_for(destination)
        self._notices = Notices(workdir, desk_url)
        self._finishing = threading.Event()
        self.thread = threading.Thread(target=self._run, name=f"delivery-{destination.name}", daemon=True)
        self.sent = 0  # In this run.
        self.health = DestinationHealth.read(workdir, destination.name) or self._enrol()
        self._reported = self.health

    def finish(self) -> None:
        """Make the thread end once it has sent all that is owed, or at its next failure."""
        self._finishing.set()

    def _enrol(self) -> DestinationHealth:
        outbox = Outbox(self._workdir, self._destination)
        outbox.look()
        earlier = [] if self._history else outbox.owed()
        for owed in earlier:
            outbox.settle(owed, was_sent=False)
        outbox.save()
        if earlier:
            name = self._destination.name
            log.info("%s is new, so it gets no earlier alerts; `conro deliver --history` sends them", name)
        health = DestinationHealth(self._destination.name)
        health.write(self._workdir)
        return health

    def _run(self) -> None:
        """Deliver whenever no other process is delivering to the same destination."""
        lock = destination_folder(self._workdir, self._destination.name) / "lock"
        while True:
            is_last_try = self._finishing.is_set()
            try:
                with locked(lock, "another process is delivering to it"):
                    self.health = DestinationHealth.read(self._workdir, self._destination.name) or self.health
                    self._deliver()
                return
            except Exception as error:  # Whatever went wrong, the alerts must still go out once it is mended.
                self._note_failure(error)
                if not isinstance(error, Busy):
                    with suppress(ConroError, OSError):
                        self.health.write(self._workdir)
            if is_last_try:
                return
            self._finishing.wait(5 * ROUND_SECONDS)

    def _deliver(self) -> None:
        outbox = Outbox(self._workdir, self._destination, self._history)
        wait = ROUND_SECONDS
        retry_at = 0.0
        while True:
            is_finishing = self._finishing.is_set()
            began = time.monotonic()
            outbox.look()
            rest = max(ROUND_SECONDS, REST_FACTOR * (time.monotonic() - began))
            owed = outbox.owed()
            is_untried = owed and not outbox.failures[id_of(owed[0].finding)]
            is_going_well = False
            if owed and (is_untried or is_finishing or time.monotonic() >= retry_at):
                is_going_well = self._send_some(outbox)
                wait = ROUND_SECONDS if is_going_well else min(2 * wait, LONGEST_WAIT_SECONDS)
                retry_at = 0.0 if is_going_well else time.monotonic() + wait
            outbox.save()
            is_done = is_finishing and not is_going_well
            self._report(outbox, stopped=is_done)
            if is_done:
                return
            if not is_going_well:
                self._finishing.wait(min(rest, REPORT_SECONDS))

    def _send_some(self, outbox: Outbox) -> bool:
        """Send for the length of a round. Return False if the destination fails."""
        triage = Triage.of(self._workdir)
        deadline = time.monotonic() + ROUND_SECONDS
        for owed in outbox.owed():
            if triage.alert(owed.finding).suppression:
                outbox.settle(owed, was_sent=False)
                continue
            try:
                self._sender.send(self._notices.of(owed.finding))
            except ConroError as error:
                outbox.failures[id_of(owed.finding)] += 1
                self._note_failure(error)
                return False
            outbox.settle(owed, was_sent=True)
            self.sent += 1
            self.health = replace(self.health, sent=self.health.sent + 1, last_sent=int(time.time() * 1000))
            if time.monotonic() > deadline:
                break
        return True

    def _note_failure(self, error: Exception) -> None:
        # Only conro's own messages are known to hold no secret.
        reason = str(error) if isinstance(error, ConroError | OSError) else type(error).__name__
        if reason != self.health.error:
            log.warning("cannot deliver to %s: %s", self._destination.name, reason)
        self.health = replace(self.health, error=reason)

    def _report(self, outbox: Outbox, stopped: bool) -> None:
        owed = outbox.owed()
        self.health = replace(self.health, waiting=len(owed), stopped=stopped)
        if self.health.error and not any(outbox.failures[id_of(each.finding)] for each in owed):
            log.info("delivery to %s works again", self._destination.name)
            self.health.error = None
        if self.health != self._reported or time.time() - self.health.at / 1000 > REPORT_SECONDS:
            self.health.write(self._workdir)
            self._reported = self.health


@contextmanager
def delivering(couriers: Sequence[Courier], drain: bool) -> Iterator[None]:
    """Run the couriers beside the block. With `drain`, a block that ends well waits until they have caught up."""
    for courier in couriers:
        courier.thread.start()
    is_patient = False
    try:
        yield
        is_patient = drain
    finally:
        for courier in couriers:
            courier.finish()
        deadline = time.monotonic() + PARTING_SECONDS
        for courier in couriers:
            courier.thread.join(None if is_patient else max(deadline - time.monotonic(), 0))
