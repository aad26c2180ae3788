"""Sends alerts to syslog over TLS (RFC 5425), each as one message of RFC 5424 whose text is the finding in JSON."""

import socket
import ssl
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from conro.pipeline.delivery import destination as destinations
from conro.pipeline.delivery.destination import DeliveryError, Destination, Notice, cause_of
from conro.sessionizer.errors import InputError
from conro.store.alerts.revisions import Finding
from conro.store.files.json_lines import json_line

DEFAULT_PORT = 6514
#: rsyslog cuts a message at about 8 KB, and may take the rest for a message of its own.
MOST_JSON_BYTES = 7600
#: How long a server gets to hang up on a client that it refuses.
REFUSAL_SECONDS = 0.25
_FACILITY = 13  # "log audit"
#: From OCSF's severity to syslog's.
_SEVERITIES = {1: 6, 2: 5, 3: 4, 4: 3, 5: 2}


class Syslog:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._address()
        self._context()

    def send(self, notice: Notice) -> None:
        host, port = self._address()
        message = message_of(notice.finding)
        context = self._context()
        try:
            with (
                socket.create_connection((host, port), destinations.TIMEOUT_SECONDS) as connection,
                context.wrap_socket(connection, server_hostname=host) as secured,
            ):
                secured.sendall(b"%d %s" % (len(message), message))
                _confirm(secured)
        except OSError as error:
            raise DeliveryError(cause_of(error)) from None

    def _address(self) -> tuple[str, int]:
        url = self._destination.address()
        with suppress(ValueError):
            parts = urlsplit(url if "://" in url else f"tls://{url}")
            if parts.scheme == "tls" and parts.hostname:
                return parts.hostname, parts.port or DEFAULT_PORT
        raise InputError("its URL must be tls://HOST:PORT")

    def _context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self._destination.ca_file)
            if self._destination.cert_file:
                context.load_cert_chain(self._destination.cert_file, self._destination.key_file)
        except OSError as error:
            raise InputError(f"its certificates cannot be loaded: {cause_of(error)}") from None
        return context


def _confirm(secured: ssl.SSLSocket) -> None:
    """Raise an error unless the server behaves like one that has read the message. Syslog has no acknowledgement.

    Such a server leaves the connection open, and closes it cleanly when asked to. One that refuses the client hangs up
    by itself, and one that closes with the message unread resets the connection.
    """
    secured.settimeout(REFUSAL_SECONDS)
    with suppress(TimeoutError):
        if not secured.recv(1):
            raise DeliveryError("the server hung up; it may want a client certificate")
    secured.settimeout(destinations.TIMEOUT_SECONDS)
    with suppress(ssl.SSLEOFError):  # Some servers close without TLS's own closing message.
        connection = secured.unwrap()
        connection.shutdown(socket.SHUT_WR)
        connection.recv(1)


def message_of(finding: Finding) -> bytes:
    """The JSON is ASCII with no line break in it, so that text from a log cannot begin another message."""
    priority = 8 * _FACILITY + _SEVERITIES.get(finding["severity_id"], 4)
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    return f"<{priority}>1 {now} {socket.gethostname()} conro - alert - ".encode() + _fitting_json(finding)


def _fitting_json(finding: Finding) -> bytes:
    """Shorten a finding until it fits: first leave out its events, then clip its texts and lists more and more."""
    if len(text := json_line(finding)) <= MOST_JSON_BYTES:
        return text
    shortened = deepcopy(finding)
    shortened["unmapped"]["shortened"] = True
    shortened["unmapped"].pop("activities", None)
    for reason in shortened["unmapped"]["reasons"]:
        reason.pop("activities", None)
    most = 2048
    while len(text := json_line(_clipped(shortened, most))) > MOST_JSON_BYTES and most > 8:
        most //= 2
    return text


def _clipped(value: Any, most: int) -> Any:
    if isinstance(value, dict):  # Ids and links are conro's own, and must stay whole.
        return {name: its if name in ("uid", "src_url") else _clipped(its, most) for name, its in value.items()}
    if isinstance(value, list):
        return [_clipped(item, most) for item in value[: most // 8]]
    return value[:most] if isinstance(value, str) else value
