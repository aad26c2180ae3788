"""Decides where the server may listen, and under which address it is known."""

import ipaddress
import os
import socket
import ssl
from urllib.parse import urlsplit

from conro.console.settings import Settings
from conro.sessionizer.errors import ConroError, InputError

_DEFAULT_PORTS = {"http": 80, "https": 443}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def check_exposure(settings: Settings) -> None:
    """Refuse the settings under which names, or a way in, would cross a network in the clear."""
    if bool(settings.desk_tls_cert) != bool(settings.desk_tls_key):
        raise InputError("give both --tls-cert and --tls-key, or neither")
    is_exposed = settings.desk_behind_proxy or not is_loopback(settings.desk_host)
    if is_exposed and not settings.sign_in:
        raise InputError("a server that others can reach needs the setting sign_in; the token is for one user alone")
    if is_exposed and not (settings.desk_tls_cert or settings.desk_behind_proxy):
        raise InputError(f"to listen on {settings.desk_host}, give --tls-cert and --tls-key, or state --behind-proxy")
    url = urlsplit(settings.desk_url)
    if settings.sign_in and url.scheme != "https" and (is_exposed or not is_loopback(url.hostname)):
        raise InputError("set desk_url to the https:// address at which the team reaches this server")
    if settings.sign_in and (url.path.strip("/") or url.query or url.username):
        raise InputError("setting desk_url: the page needs a host name of its own, with no path after it")
    if settings.desk_tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.desk_tls_cert, settings.desk_tls_key, "")
        except OSError as error:
            files = f"{settings.desk_tls_cert} and {settings.desk_tls_key}"
            raise InputError(f"{files}: not a certificate and its unencrypted key, in PEM ({error})") from error


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise ConroError(f"cannot serve on {host}:{port}: {reason}; see --host and --port") from error


def origin_of(settings: Settings, listener: socket.socket) -> str:
    """Return the scheme, host and port that people open, spelt as a browser spells them in its Origin header."""
    if settings.sign_in and "desk_url" in settings.model_fields_set:
        url = urlsplit(settings.desk_url)
        scheme = url.scheme
        host = url.hostname or ""
        port = url.port
    else:
        scheme = "https" if settings.desk_tls_cert else "http"
        host, port = listener.getsockname()[:2]
    name = f"[{host}]" if ":" in host else host
    return f"{scheme}://{name}" if port in (None, _DEFAULT_PORTS[scheme]) else f"{scheme}://{name}:{port}"
