"""Small servers on loopback that stand in for other services."""

import json
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def make_certificate(folder):
    """Writes `cert` and `key` for 127.0.0.1."""
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", *subject]
    subprocess.run([*command, "-keyout", folder / "key", "-out", folder / "cert"], check=True, capture_output=True)
    return folder


def server_context(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate / "cert", certificate / "key")
    return context


@contextmanager
def web_server(certificate=None, answer=lambda request: (200, {})):
    """Keeps the `requests` that it gets. Its `answer` gives a status and JSON, or None to hang."""

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body)
            reply = server.answer(request)
            request.status = reply and reply[0]
            server.requests.append(request)
            if reply is None:
                stopping.wait()
                return
            text = json.dumps(reply[1]).encode()
            with suppress(OSError):
                self.send_response(reply[0])
                self.send_header("Content-Length", str(len(text)))
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(text)

        do_GET = do_POST = do_PUT = handle_any

        def log_message(self, *_):
            pass

    stopping = threading.Event()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            server.socket = server_context(certificate).wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        server.answer = answer
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server
        finally:
            stopping.set()
            server.shutdown()
