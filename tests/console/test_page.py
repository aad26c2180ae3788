"""The triage page, in Chromium."""

import csv
import io
import os
import shutil
import urllib.error
import urllib.request
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright

from conro.console.demo.organisation import write_lines
from conro.store.triage.audit import audit_trail
from conro.store.triage.holds import holds
from conro.store.triage.verdicts import decisions
from conro.store.workdir import Workdir
from tests.support import conro, wait_for

HOSTILE = "<script>document.title=1</script><img src=//127.0.0.1:9/x>\x1b[2J\u202e"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"))


@pytest.fixture
def serve(spawn, workdir):
    def start(*arguments):
        server = spawn("serve", "--workdir", workdir, "--port", 0, "--by", "desk 1", *arguments)
        return wait_for(lambda: server.out().strip() or (server.poll() and pytest.fail(server.err())))

    return start


@pytest.fixture
def page(browser):
    page, requests, complaints = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    yield page
    page.close()
    assert len({url.split("/")[2] for url in requests if not url.startswith("data:")}) == 1
    assert not [text for text in complaints if "Content Security Policy" in text]


def people(page):
    page.get_by_role("link", name="Queue").first.click()
    return [name.split("(")[-1].strip(")") for name in page.locator(".queue a").all_inner_texts()]


def test_from_the_top_case_to_a_verdict(serve, page, workdir):
    page.goto(serve())
    assert "token" not in page.url
    assert people(page)[:2] == ["DEMO0008", "DEMO0004"]  # the second has more risk, but the first has given notice
    page.locator(".queue a").first.click()
    for text in "Designer · reports to Made-up person 11", "notice given 2025-07-08", "usually 0 to 2", "22 files to a":
        expect(page.locator("main")).to_contain_text(text)
    assert page.locator("details:has(summary:not(:has(.tag))) .events").count() > 0  # sessions that did not alert

    risk = int(page.locator("#risk").inner_text())
    page.get_by_label("Note", exact=True).fill("took the designs")
    page.get_by_role("button", name="Malicious").click()
    expect(page.locator(".decision")).to_contain_text("took the designs")
    assert 0 < int(page.locator("#risk").inner_text()) < risk
    (given,) = decisions(Workdir(workdir))
    assert (given.verdict, given.user, given.by, given.alert) == ("malicious", "DEMO0008", "desk 1", page.url[-24:])

    page.get_by_label("Also for this case's").check()
    page.get_by_role("button", name="Malicious").click()
    assert "DEMO0008" not in people(page)
    page.get_by_role("link", name="Malicious 1").click()
    expect(page.locator(".queue")).to_contain_text("DEMO0008")

    people(page)
    page.get_by_label("Search").fill("leaks.example salesperson")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    (row,) = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert (row["person"], row["open_alerts"]) == ("Made-up person 7 (DEMO0007)", "3")
    page.get_by_role("link", name="Health and models").click()
    expect(page.locator("main")).to_contain_text("current")


def test_the_victim_of_a_stolen_password_is_not_accused(serve, page, workdir):
    page.goto(serve())
    page.get_by_role("link", name="DEMO0011").click()
    expect(page.locator(".warning")).to_contain_text("(DEMO0010) used the same host and left 7 minutes before")
    page.get_by_role("button", name="Compromised account").click()
    assert "DEMO0011" not in people(page)
    expect(page.locator(".tabs")).to_contain_text("Malicious 0")

    page.get_by_role("link", name="DEMO0010").click()
    expect(page.locator("aside")).to_contain_text("Usually used by Made-up person 11")
    page.get_by_text("Hold from retention").click()
    page.get_by_label("The reason").fill("counsel asked")
    page.get_by_role("button", name="Hold", exact=True).click()
    page.get_by_text("Suppress alerts like this").click()
    page.get_by_label("The known cause").fill("a planned repair")
    page.get_by_role("button", name="Suppress", exact=True).click()
    expect(page.locator("main")).to_contain_text("a planned repair")
    assert list(holds(Workdir(workdir))) == ["DEMO0010"]
    page.get_by_role("link", name="Suppressions and holds").click()
    page.get_by_role("button", name="Lift").click()
    people(page)
    expect(page.locator("main")).to_contain_text("0 alerts suppressed")


def test_names_stay_masked_until_one_is_revealed(serve, page, workdir):
    page.goto(address := serve("--mask"))
    links = [link.get_attribute("href") for link in page.locator(".queue a").all()]
    for path in "/", "/?state=all", *links, links[0].replace("alerts", "sessions"), "/audit", "/rules", "/queue.csv":
        text = page.request.get(address.split("/?")[0] + path).text().lower()
        assert not [word for word in ("demo00", "made-up", "pc-00") if word in text], path
    page.get_by_label("Search").fill("DEMO0008")
    page.get_by_role("button", name="Filter").click()
    assert page.locator(".queue a").count() == 0

    people(page)
    page.locator(".queue a").first.click()
    page.get_by_role("button", name="Reveal").click()
    page.get_by_text("Export the evidence").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export", exact=True).click()
    assert "DEMO0008" in zipfile.ZipFile(download.value.path()).read("chronology.html").decode()
    assert sum(name.startswith("DEMO") for name in people(page)) == 1
    trail = [(act.what, act.user, act.by) for act in audit_trail(Workdir(workdir))]
    assert trail[-2:] == [("reveal", "DEMO0008", "desk 1"), ("export", "DEMO0008", "desk 1")]


def test_a_new_alert_appears_and_its_hostile_text_stays_text(serve, page, workdir, tmp_path):
    page.goto(serve())
    who = "DEMO0021,PC-0021"
    logons = [f"1,08/05/2025 02:00:00,{who},Logon", f"2,08/05/2025 03:00:00,{who},Logoff"]
    write_lines(tmp_path / "new/logon.csv", logons)
    write_lines(tmp_path / "new/device.csv", [f"3,08/05/2025 02:10:00,{who},Connect"])
    write_lines(tmp_path / "new/file.csv", [f"4,08/05/2025 02:11:00,{who},{name}," for name in (HOSTILE, "=1+1")])
    write_lines(tmp_path / "new/http.csv", [f"5,08/05/2025 02:12:00,{who},http://127.0.0.1:9/leak,"])
    conro("stream", "--workdir", workdir, "--model", workdir, "--follow", tmp_path / "new", "--until-caught-up")
    wait_for(lambda: "DEMO0021" in people(page), 20)
    page.get_by_role("link", name="DEMO0021").click()
    spelt_out = HOSTILE[:-5] + "\\x1b[2J\\u202e"
    expect(page.locator("details.chosen")).to_contain_text(spelt_out)
    expect(page.locator("details.chosen")).to_contain_text("http://127.0.0.1:9/leak")
    assert page.locator("script, img, a:not([href^='/']), a[href^='//']").count() == 0

    assert spelt_out in conro("explain", page.url[-24:], "--workdir", workdir).out
    range_ = "--from", "2025-08-05", "--to", "2025-08-05"
    conro("export", "--workdir", workdir, "--user", "corp\\demo0021", *range_, "--out", tmp_path / "out")
    assert ",'=1+1," in (tmp_path / "out/events.csv").read_text()
    printed = page.context.browser.new_page()
    printed.goto((tmp_path / "out/chronology.html").as_uri())
    expect(printed.locator("main")).to_contain_text(spelt_out)
    assert printed.locator("script, img, a").count() == 0


def test_only_the_holder_of_the_token_gets_in(serve, workdir):
    base, token = serve().split("/?token=")
    bearer = {"Authorization": f"Bearer {token}"}

    def status(path, data=None, **headers):
        try:
            return urllib.request.urlopen(urllib.request.Request(base + path, data, headers)).status
        except urllib.error.HTTPError as error:
            return error.code

    assert base.startswith("http://127.0.0.1:")
    assert [status("/"), status("/?token=wrong"), status("/queue.csv"), status("/", **bearer)] == [401, 401, 401, 200]
    assert status("/", **bearer, Host="elsewhere.example") == 403
    assert status("/verdict", b"verdict=benign", **bearer, Origin="http://127.0.0.1:9") == 403
    assert status("/verdict", b"x" * 70_000, **bearer) == 413
    assert [status("/alerts/none", **bearer), status("/?since=soon", **bearer)] == [404, 400]
    assert not decisions(Workdir(workdir))
