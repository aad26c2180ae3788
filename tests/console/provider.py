"""A small OpenID Connect provider on loopback. It checks the client's secret, its redirect address and PKCE."""

import base64
import json
import secrets
import threading
import time
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

CLIENT, SECRET = "conro", "client-secret"


class Provider(ThreadingHTTPServer):
    """Whoever comes next is signed in with `claims`, which may also spoil the token's own."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer = f"http://localhost:{self.server_port}"  # To a browser, that is another site than 127.0.0.1.
        self.published_key = self.signing_key = RSAKey.generate_key(2048, {"kid": "1"})
        self.claims = {}
        self.codes = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        provider = self.server
        if url.path == "/.well-known/openid-configuration":
            paths = {
                "authorization_endpoint": "/authorize",
                "token_endpoint": "/token",
                "jwks_uri": "/keys",
                "issuer": "",
            }
            self._answer(200, {name: provider.issuer + path for name, path in paths.items()})
        elif url.path == "/keys":
            self._answer(200, KeySet([provider.published_key]).as_dict(private=False))
        else:
            asked = dict(parse_qsl(url.query))
            code = secrets.token_hex()
            provider.codes[code] = asked, provider.claims
            self._answer(
                302, {}, Location=f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            )

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked, claims = self.server.codes.pop(form["code"], ({}, {}))
        challenge = base64.urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        is_client = self.headers["Authorization"] == "Basic " + base64.b64encode(f"{CLIENT}:{SECRET}".encode()).decode()
        if not is_client or (asked.get("code_challenge"), asked.get("redirect_uri")) != (
            challenge,
            form["redirect_uri"],
        ):
            self._answer(400, {"error": "invalid_grant"})
            return
        now = int(time.time())
        usual = {
            "iss": self.server.issuer,
            "sub": "1",
            "aud": CLIENT,
            "iat": now,
            "exp": now + 60,
            "nonce": asked["nonce"],
        }
        token = jwt.encode({"alg": "RS256", "kid": "1"}, usual | claims, self.server.signing_key)
        self._answer(200, {"access_token": "unused", "token_type": "Bearer", "id_token": token})

    def _answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
