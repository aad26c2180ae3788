"""Sends alerts over HTTP: to a webhook, to Splunk's HTTP Event Collector, or to Elasticsearch."""

import logging
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlsplit

import requests

from conro.pipeline.delivery import destination as destinations
from conro.pipeline.delivery.destination import DeliveryError, Destination, Notice, cause_of
from conro.sessionizer.errors import InputError
from conro.store.files.json_lines import json_line

DEFAULT_INDEX = "conro-alerts"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PHRASES = {status.value: status.phrase for status in HTTPStatus}

logging.getLogger("urllib3").propagate = False  # It logs URLs, and a webhook's URL is a secret.


class Webhook:
    """Posts the finding as JSON."""

    scheme = "Bearer"  # Of the Authorization header.

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._url()
        self._authorization()

    def send(self, notice: Notice) -> None:
        self._request("POST", self._url(), notice, notice.finding)

    def _request(self, method: str, url: str, notice: Notice, body: dict[str, Any], also_fine: int = 0) -> None:
        destination = self._destination
        authorization = self._authorization()

        def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
            """Set the header here, since one that is passed to `requests` would give way to a .netrc file."""
            request.headers["Authorization"] = str(authorization)
            return request

        certificate = destination.cert_file
        try:
            with requests.request(
                method,
                url,
                data=json_line(body),
                headers={"Content-Type": "application/json", "Idempotency-Key": notice.key, "User-Agent": "conro"},
                auth=authorize if authorization else None,
                timeout=destinations.TIMEOUT_SECONDS,
                verify=destination.ca_file or True,
                cert=(certificate, destination.key_file or certificate) if certificate else None,
                allow_redirects=False,  # A redirect could take the alert elsewhere, or turn it into a GET.
                stream=True,  # The body is left unread: it may be endless, or quote the alert.
            ) as reply:
                status = reply.status_code
        except (OSError, ValueError) as error:
            raise DeliveryError(cause_of(error)) from None
        if not 200 <= status < 300 and status != also_fine:
            raise DeliveryError(f"it answered {status} {_PHRASES.get(status, '')}".strip())

    def _url(self) -> str:
        url = self._destination.address()
        try:
            parts = urlsplit(url)
        except ValueError:
            raise InputError("its URL cannot be read") from None
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise InputError("its URL must begin with https:// and a host")
        if parts.scheme == "http" and parts.hostname not in _LOOPBACK and not self._destination.allow_http:
            raise InputError("http:// would send names and tokens in the clear; use https://, or set allow_http")
        return url

    def _authorization(self) -> str | None:
        token = self._destination.token.read()
        if token and not (token.isascii() and token.isprintable()):
            raise InputError("its token must be one line of ASCII")
        if token is None or " " in token:  # A token with a space in it names its own scheme, as in "Basic ...".
            return token
        return f"{self.scheme} {token}"


class Splunk(Webhook):
    scheme = "Splunk"

    def send(self, notice: Notice) -> None:
        url = self._url().rstrip("/")
        if "/services/collector" not in url:
            url += "/services/collector/event"
        event = {
            "time": notice.finding["time"] / 1000,
            "source": "conro",
            "sourcetype": "conro:alert",
            "event": notice.finding,
        }
        if self._destination.index:
            event["index"] = self._destination.index
        self._request("POST", url, notice, event)


class Elasticsearch(Webhook):
    """Creates one document for each revision, in an index or a data stream. A repeat is answered with 409."""

    scheme = "ApiKey"

    def send(self, notice: Notice) -> None:
        index = quote(self._destination.index or DEFAULT_INDEX, safe="")
        url = f"{self._url().rstrip('/')}/{index}/_create/{quote(notice.key, safe='')}"
        timestamp = datetime.fromtimestamp(notice.finding["time"] / 1000, UTC).isoformat(timespec="milliseconds")
        self._request("PUT", url, notice, {"@timestamp": timestamp, **notice.finding}, HTTPStatus.CONFLICT)
