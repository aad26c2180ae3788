"""Turns the settings for a connection into options for the two Kafka clients, and fetches the secrets they name."""

import os
import threading
import time
from pathlib import Path
from typing import Any

from kafka.net.sasl.oauth import AbstractTokenProvider

from conro.pipeline.topics import PASSWORD_VARIABLE, Kafka, Security
from conro.sessionizer.errors import ConroError, InputError

TOKEN_MECHANISMS = ("OAUTHBEARER", "AWS_MSK_IAM")
REQUEST_SECONDS = 10
#: A token that does not say when it expires is taken to last this long.
ASSUMED_TOKEN_SECONDS = 300


class Login:
    """Holds secrets, so it is made where a client is made and never travels in a job graph."""

    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka
        self._security = kafka.security
        self._tokens: Tokens | None = None
        self._password: str | None = None
        if not self._security.security_protocol.startswith("SASL"):
            return
        if self._security.sasl_mechanism in TOKEN_MECHANISMS:
            self._tokens = Tokens(self._security)
            self._tokens.token()  # The clients would report a failure to get one only as a timeout.
        elif self._security.sasl_mechanism and self._security.sasl_username:
            self._password = read_password(self._security)
        else:
            raise InputError("SASL needs sasl_mechanism, and for PLAIN or SCRAM sasl_username")

    def consumer_options(self) -> dict[str, Any]:
        """Return the options for kafka-python's consumer and admin client."""
        security = self._security
        options: dict[str, Any] = {
            "bootstrap_servers": self._kafka.brokers.split(","),
            "client_id": "conro",
            "security_protocol": security.security_protocol,
            "ssl_cafile": security.ssl_cafile,
            "ssl_certfile": security.ssl_certfile,
            "ssl_keyfile": security.ssl_keyfile,
        }
        if self._tokens:
            options |= {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": self._tokens}
        elif self._password:
            options |= {
                "sasl_mechanism": security.sasl_mechanism,
                "sasl_plain_username": security.sasl_username,
                "sasl_plain_password": self._password,
            }
        return options

    def producer_options(self) -> dict[str, Any]:
        """Return the options for confluent-kafka's producer."""
        security = self._security
        options: dict[str, Any] = {
            "bootstrap.servers": self._kafka.brokers,
            "client.id": "conro",
            "compression.type": self._kafka.compression,
            "security.protocol": security.security_protocol,
            # kafka-python gets its default authorities from OpenSSL, which heeds this variable.
            "ssl.ca.location": security.ssl_cafile or os.environ.get("SSL_CERT_FILE"),
            "ssl.certificate.location": security.ssl_certfile,
            "ssl.key.location": security.ssl_keyfile or security.ssl_certfile,
        }
        if self._tokens:
            options |= {"sasl.mechanism": "OAUTHBEARER", "oauth_cb": self._tokens.for_producer}
        elif self._password:
            options |= {
                "sasl.mechanism": security.sasl_mechanism,
                "sasl.username": security.sasl_username,
                "sasl.password": self._password,
            }
        return {name: value for name, value in options.items() if value is not None}


class Tokens(AbstractTokenProvider):
    """Supplies bearer tokens, and replaces each halfway through its life."""

    def __init__(self, security: Security) -> None:
        self._security = security
        self._lock = threading.Lock()
        self._token = ""
        self._expires = self._stale = 0.0

    def token(self) -> str:
        with self._lock:
            if time.time() >= self._stale:
                try:
                    self._token, self._expires = self._fetch()
                except ConroError:
                    if time.time() >= self._expires:  # Until then, the old token sees out the provider's outage.
                        raise
                self._stale = (time.time() + self._expires) / 2
            return self._token

    def extensions(self) -> dict[str, str]:
        return self._security.sasl_oauth_extensions

    def for_producer(self, _: str | None) -> tuple[str, float, str, dict[str, str]]:
        """Return the token, its expiry, a principal and the extensions, as confluent-kafka asks."""
        return self.token(), self._expires, "conro", self.extensions()

    def _fetch(self) -> tuple[str, float]:
        if self._security.sasl_mechanism == "AWS_MSK_IAM":
            return _msk_token(self._security)
        if self._security.sasl_oauth_token_url:
            return _client_credentials_token(self._security)
        return read_password(self._security), time.time() + ASSUMED_TOKEN_SECONDS


def read_password(security: Security) -> str:
    """Read the password, client secret or token from Secret Manager, a file or the environment."""
    if security.sasl_password_secret:
        password = _from_secret_manager(security.sasl_password_secret)
    elif security.sasl_password_file:
        password = Path(security.sasl_password_file).read_text("utf-8-sig")
    else:
        password = os.environ.get(PASSWORD_VARIABLE, "")
    if not password.strip():
        raise InputError(f"SASL needs a password in sasl_password_file, sasl_password_secret or {PASSWORD_VARIABLE}")
    return password.rstrip("\r\n")


def _from_secret_manager(name: str) -> str:
    try:
        from google.api_core.exceptions import GoogleAPIError
        from google.auth.exceptions import GoogleAuthError
        from google.cloud import secretmanager
    except ImportError:
        raise InputError("sasl_password_secret needs conro's `dataflow` extra") from None
    version = name if "/versions/" in name else f"{name}/versions/latest"
    try:
        with secretmanager.SecretManagerServiceClient() as client:
            return client.access_secret_version(name=version, timeout=REQUEST_SECONDS).payload.data.decode()
    except (GoogleAPIError, GoogleAuthError) as error:
        raise ConroError(f"cannot read {version} from Secret Manager: {error}") from error


def _client_credentials_token(security: Security) -> tuple[str, float]:
    """Get a token by OAuth 2.0's client credentials grant."""
    import requests

    url = str(security.sasl_oauth_token_url)
    if not security.sasl_username:
        raise InputError("sasl_oauth_token_url needs the client's id in sasl_username")
    try:
        reply = requests.post(
            url,
            {"grant_type": "client_credentials", "scope": security.sasl_oauth_scope},
            auth=(security.sasl_username, read_password(security)),
            timeout=REQUEST_SECONDS,
            allow_redirects=False,
        )
        reply.raise_for_status()
        granted = reply.json()
        return granted["access_token"], time.time() + float(granted.get("expires_in", ASSUMED_TOKEN_SECONDS))
    except (requests.RequestException, KeyError, TypeError) as error:
        raise ConroError(f"cannot get a token from {url}: {error}") from error


def _msk_token(security: Security) -> tuple[str, float]:
    """Sign a token with the AWS credentials that the environment provides."""
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider  # type: ignore[import-untyped]
        from botocore.exceptions import BotoCoreError  # type: ignore[import-untyped]
    except ImportError:
        raise InputError("AWS_MSK_IAM needs conro's `msk` extra") from None
    if not security.aws_region:
        raise InputError("AWS_MSK_IAM needs the setting aws_region")
    try:
        token, expires_ms = MSKAuthTokenProvider.generate_auth_token(security.aws_region)
    except BotoCoreError as error:
        raise ConroError(f"cannot sign in to MSK: {error}") from error
    return token, expires_ms / 1000
