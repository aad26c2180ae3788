"""`conro deliver`: sends a workdir's alerts to the destinations that the settings name."""

import logging
import signal
import threading
from collections.abc import Sequence
from contextlib import suppress

from conro.console.settings import Settings
from conro.console.settings.delivery import DestinationSettings
from conro.console.terminal import say, showing_log
from conro.pipeline.delivery.courier import Courier, delivering
from conro.pipeline.delivery.destination import SEVERITIES, DeliveryError, Destination, Secret
from conro.pipeline.delivery.notices import trial_notice
from conro.pipeline.delivery.senders import sender_for
from conro.sessionizer.errors import ConroError, InputError
from conro.store.workdir import Workdir

log = logging.getLogger(__name__)


def deliver(workdir: Workdir, settings: Settings, names: Sequence[str], follow: bool, history: bool) -> None:
    with showing_log():
        couriers = [Courier(workdir, each, settings.desk_url, history) for each in _chosen(settings, names)]
        with delivering(couriers, drain=not follow):
            if follow:
                log.info("delivering the alerts of %s; Ctrl-C stops", workdir.root)
                _wait_for_signal()
    for courier in couriers:
        say(f"{courier.health.name}: {courier.sent:,} sent, {courier.health.waiting:,} waiting")
    failing = [f"{courier.health.name}: {courier.health.error}" for courier in couriers if courier.health.error]
    if failing and not follow:
        raise ConroError(f"cannot deliver to {'; '.join(failing)}")


def send_test_alert(settings: Settings, names: Sequence[str]) -> None:
    """Send an alert about nobody to each destination, whatever its least severity."""
    senders = {destination.name: sender_for(destination) for destination in _chosen(settings, names)}
    failing = []
    for name, sender in senders.items():
        try:
            sender.send(trial_notice(settings.desk_url))
            say(f"{name}: sent a test alert")
        except DeliveryError as error:
            failing.append(f"{name}: {error}")
    if failing:
        raise ConroError(f"cannot deliver to {'; '.join(failing)}")


def couriers_for(workdir: Workdir, settings: Settings) -> list[Courier]:
    """Return a courier for every destination, to run beside a stream."""
    return [Courier(workdir, _destination(*named), settings.desk_url) for named in settings.destinations.items()]


def _chosen(settings: Settings, names: Sequence[str]) -> list[Destination]:
    if not settings.destinations:
        raise InputError("the settings name no destination; give --config a file with a [destinations.NAME] table")
    if unknown := set(names) - settings.destinations.keys():
        raise InputError(f'there is no destination "{min(unknown)}"; there are {", ".join(settings.destinations)}')
    return [_destination(name, settings.destinations[name]) for name in dict.fromkeys(names or settings.destinations)]


def _destination(name: str, given: DestinationSettings) -> Destination:
    return Destination(
        name,
        url=given.url or Secret(given.url_file, given.url_variable),
        token=Secret(given.token_file, given.token_variable),
        least_severity=SEVERITIES[given.least_severity],
        **given.model_dump(
            exclude={"url", "url_file", "url_variable", "token_file", "token_variable", "least_severity"}
        ),
    )


def _wait_for_signal() -> None:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
    signal.signal(signal.SIGTERM, before)
