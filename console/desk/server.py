"""`conro serve`"""

import socket
import threading
import time
from contextlib import suppress

import uvicorn

from conro.console.desk.access.listening import check_exposure, listen, origin_of
from conro.console.desk.access.provider import RETURN_PATH, Provider
from conro.console.desk.access.token import Token
from conro.console.desk.application import Application
from conro.console.desk.desk import Desk
from conro.console.preparation import Setup
from conro.console.terminal import note, say
from conro.sessionizer.errors import ConroError

REFRESH_SECONDS = 1.0
#: A large workdir is looked at less often, so that following it takes no more than this share of a core.
REFRESH_SHARE = 0.1


def serve(setup: Setup, port: int, by: str) -> None:
    server = Server(setup, port, by)
    for problem in server.desk.watchlist().problems:
        note(f"warning: {problem}")
    say(server.address)
    if setup.settings.sign_in:
        note(f"the provider must allow the redirect to {server.origin}{RETURN_PATH}. Ctrl-C stops")
    else:
        note(f"open that address; what is done there is recorded as {by}'s. Ctrl-C stops")
    server.run()


class Server(uvicorn.Server):
    """It listens from the moment that it is made, and answers once it runs."""

    def __init__(self, setup: Setup, port: int, by: str) -> None:
        settings = setup.settings
        check_exposure(settings)
        self.listener = listen(settings.desk_host, port)
        self.origin = origin_of(settings, self.listener)
        way_in = Provider(settings.sign_in, self.origin) if settings.sign_in else Token(by)
        self.address = f"{self.origin}/?token={way_in.printable}" if isinstance(way_in, Token) else f"{self.origin}/"
        self.desk = Desk(setup)
        config = uvicorn.Config(
            Application(self.desk, way_in, self.origin).build(),
            ssl_certfile=settings.desk_tls_cert,
            ssl_keyfile=settings.desk_tls_key,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
        )
        super().__init__(config)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        threading.Thread(target=self._follow, daemon=True).start()
        super().run(sockets or [self.listener])

    def _follow(self) -> None:
        """Keep the desk up to date with a running stream, and have the pages say so when that fails."""
        with suppress(ConroError, OSError):  # The page that needs a damaged file names it.
            self.desk.warm_up()
        while not self.should_exit:
            began = time.monotonic()
            try:
                self.desk.refresh()
                self.desk.refresh_fault = ""
            except (ConroError, OSError) as error:
                if self.desk.refresh_fault != str(error):
                    note(f"the page is not being brought up to date: {error}")
                self.desk.refresh_fault = str(error)
            time.sleep(max(REFRESH_SECONDS, (time.monotonic() - began) * (1 / REFRESH_SHARE - 1)))
