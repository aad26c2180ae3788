import os
import shutil
import threading

import pytest
from playwright.sync_api import sync_playwright

from conro.console.demo.organisation import write_lines
from conro.console.desk.server import Server
from conro.console.preparation import Setup
from tests.console.office import write_office
from tests.support import conro


@pytest.fixture(scope="session")
def office(company, tmp_path_factory):
    """The office's workdir, scored by the company's model. DEMO0007 has given notice."""
    folder = tmp_path_factory.mktemp("office")
    write_office(folder / "logs")
    conro("backfill", folder / "logs", "--workdir", folder / "w", "--model", company.reference)
    write_lines(folder / "w/watchlist.csv", ["user,notice_given,last_day", "DEMO0007,2025-03-03,2025-03-31"])
    return folder / "w"


@pytest.fixture
def workdir(office, tmp_path):
    """A copy of the office's, to be changed."""
    return shutil.copytree(office, tmp_path / "w")


@pytest.fixture
def serve(workdir):
    """Starts the page's server in this process, which spares each test the imports."""
    servers = []

    def start(location=workdir, port=0, by="ana", **settings):
        server = Server(Setup.existing(str(location), **settings), port, by)
        thread = threading.Thread(target=server.run)

        def stop():
            server.should_exit = server.force_exit = True
            thread.join()

        server.stop = stop
        servers.append(server)
        thread.start()
        return server

    yield start
    for server in servers:
        server.stop()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))


@pytest.fixture
def new_page(browser):
    """Opens an address in a browser with cookies of its own. No page may load anything from elsewhere."""
    contexts = []
    complaints = []

    def open_(address, **options):
        context = browser.new_context(base_url=address.split("/?")[0], **options)
        contexts.append(context)
        context.on("console", lambda message: complaints.append(message.text))
        page = context.new_page()
        page.goto(address)
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not [text for text in complaints if "Content Security Policy" in text]


@pytest.fixture
def page(serve, new_page):
    return new_page(serve().address)
