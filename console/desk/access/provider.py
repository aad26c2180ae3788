"""Signs a team's members in by OpenID Connect, with the authorization code flow and PKCE."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from joserfc.errors import JoseError
from starlette.requests import Request
from starlette.responses import Response

from conro.console.desk.access.listening import is_loopback
from conro.console.desk.access.roles import Role
from conro.console.desk.access.visits import Visit
from conro.console.desk.errors import Forbidden
from conro.console.settings.desk import SignInSettings
from conro.sessionizer.errors import ConroError, InputError

RETURN_PATH = "/signed-in"
#: After this long, a person signs in again, and their groups are read again.
VISIT_HOURS = 8


class Provider:
    def __init__(self, settings: SignInSettings, origin: str) -> None:
        issuer = urlsplit(settings.issuer)
        if issuer.scheme != "https" and not is_loopback(issuer.hostname):
            raise InputError("setting sign_in.issuer: it must begin with https://")
        self._settings = settings
        self._issuer = settings.issuer.rstrip("/")
        self._return_address = origin + RETURN_PATH
        self._client = OAuth().register(
            "provider",
            client_id=settings.client_id,
            client_secret=_client_secret(settings),
            server_metadata_url=f"{self._issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(["openid", *settings.scopes])),
                "code_challenge_method": "S256",
            },
        )

    async def send_to_sign_in(self, request: Request) -> Response:
        with self._asking():
            return await self._client.authorize_redirect(request, self._return_address)

    async def visit_of(self, request: Request) -> Visit:
        """Check what the provider has sent the browser back with, and return who that is."""
        settings = self._settings
        expected = {
            "iss": {"essential": True, "values": [self._issuer, f"{self._issuer}/"]},
            "aud": {"essential": True, "value": settings.client_id},
        }
        with self._asking():
            claims = (await self._client.authorize_access_token(request, claims_options=expected)).get("userinfo")
        if not claims:
            raise Forbidden("signing in failed: the provider gave no ID token")
        name = _claim(claims, settings.name_claim)
        if not isinstance(name, str) or not name.strip():
            raise Forbidden(f'the ID token has no claim "{settings.name_claim}"; see the setting sign_in.name_claim')
        if settings.name_claim == "email" and claims.get("email_verified") in (False, "false"):
            raise Forbidden(f"the provider has not verified the address {name}")
        roles = self._roles(_claim(claims, settings.groups_claim))
        if not roles:
            raise Forbidden(f'no group in the claim "{settings.groups_claim}" gives {name} a role here')
        return Visit(name.strip(), roles, time.time() + VISIT_HOURS * 3600)

    def _roles(self, claimed: Any) -> list[Role]:
        groups = claimed if isinstance(claimed, list) else [claimed]
        holders = {
            Role.ANALYST: self._settings.analysts,
            Role.INVESTIGATOR: self._settings.investigators,
            Role.ADMINISTRATOR: self._settings.administrators,
        }
        return [role for role, names in holders.items() if any(name in groups for name in names)]

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except (AuthlibBaseError, JoseError) as error:
            raise Forbidden(f"signing in failed ({error})") from error
        except (httpx2.HTTPError, ValueError) as error:
            raise ConroError(f"the provider at {self._issuer} gave no usable answer: {error}") from error


def _claim(claims: Mapping[str, Any], name: str) -> Any:
    """Find a claim by its name, or by a path such as realm_access.roles."""
    if name in claims:
        return claims[name]
    outer, _, inner = name.partition(".")
    return _claim(claims[outer], inner) if isinstance(claims.get(outer), dict) else None


def _client_secret(settings: SignInSettings) -> str | None:
    if settings.client_secret_file:
        try:
            return Path(settings.client_secret_file).read_text("utf-8-sig").strip()
        except (OSError, ValueError) as error:
            raise InputError(f"setting sign_in.client_secret_file: {error}") from error
    if not settings.client_secret_variable:
        return None
    if not os.environ.get(settings.client_secret_variable):
        raise InputError(f"setting sign_in.client_secret_variable: {settings.client_secret_variable} is not set")
    return os.environ[settings.client_secret_variable]
