"""One server for a team: signing in, the roles, and the mask."""

import html
import re
import zipfile
from contextlib import closing
from http.client import HTTPConnection

import pytest
from joserfc.jwk import RSAKey

from conro.console.desk.access.listening import check_exposure
from conro.console.desk.routes import FORMS
from conro.console.settings import load_settings
from conro.sessionizer.errors import InputError
from conro.store.triage.audit import audit_trail
from conro.store.workdir import Workdir
from deploy.java import free_port
from tests.console.browsing import click_through, fill_in, follow, open_alert, other_tab, post, press, queue, text_of
from tests.console.office import NAMES, id_of_alert
from tests.console.provider import CLIENT, SECRET, Provider
from tests.pipeline.servers import make_certificate
from tests.support import conro, refused

WORK = {
    "analyst": {"/verdict", "/undo", "/open-case", "/note", "/assign", "/progress"},
    "investigator": {"/reveal", "/hold", "/export", "/queue.csv", "/open-case", "/note", "/assign", "/progress"},
    "administrator": {"/suppress", "/lift", "/rule", "/model", "/audit"},
}


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider:
        yield provider
        provider.shutdown()


@pytest.fixture
def sign_in_settings(provider, tmp_path):
    (tmp_path / "secret").write_text(SECRET + "\n")
    settings = {"issuer": provider.issuer, "client_id": CLIENT, "client_secret_file": str(tmp_path / "secret")}
    return settings | {f"{role}s": f"{role} group" for role in WORK}


@pytest.fixture
def sign_in(serve, new_page, provider, sign_in_settings):
    server = serve(sign_in=sign_in_settings)

    def as_(name, *roles, at="", **claims):
        provider.claims = {"email": name, "groups": [f"{role} group" for role in roles], **claims}
        page = new_page(server.address)
        if at:
            page.goto(at)
        follow(page, "Sign in")
        return page

    return as_


def test_a_link_leads_through_the_provider_to_its_alert(sign_in, workdir):
    address = f"/alerts/{id_of_alert(workdir, 'DEMO0001')}"
    page = sign_in("ana@soc.example", "analyst", at=address)
    assert page.url.endswith(address)
    press(page, "Benign")
    acts = [(act.by, act.what, act.user) for act in audit_trail(Workdir(workdir))]
    assert acts == [
        ("ana@soc.example", "sign-in", ""),
        ("ana@soc.example", "view of an alert", "DEMO0001"),
        ("ana@soc.example", "verdict", "DEMO0001"),
    ]
    cookies = page.context.cookies()
    press(page, "Sign out")
    page.context.add_cookies(cookies)
    assert page.goto("/").status == 401


def test_a_wrong_id_token_lets_nobody_in(sign_in, provider, monkeypatch):
    def is_refused(page):
        return page.locator(".warning").count() == 1 and page.request.get("/").status == 401

    wrong = (
        {"aud": "another client"},
        {"iss": "http://localhost:9"},
        {"nonce": "old"},
        {"exp": 1},
        {"groups": ["staff"]},
    )
    for claims in *wrong, {"email_verified": False}, {"email": None}:
        assert is_refused(sign_in("eve@soc.example", "analyst", **claims)), claims
    monkeypatch.setattr(provider, "signing_key", RSAKey.generate_key(2048))
    page = sign_in("eve@soc.example", "analyst")
    assert is_refused(page)
    page.goto("/signed-in?code=1&state=2")
    assert is_refused(page)


def test_no_role_does_anothers_work_by_a_direct_request(sign_in):
    for role, allowed in WORK.items():
        page = sign_in(f"{role}@soc.example", role)
        statuses = {action: post(page, action, {"once": "1"}).status for action in FORMS}
        statuses |= {path: page.request.get(path).status for path in ("/queue.csv", "/audit")}
        assert {path for path, status in statuses.items() if status != 403} == allowed
        assert 500 not in statuses.values()


def test_no_masked_page_holds_a_name(sign_in, workdir):
    alert_id = id_of_alert(workdir, "DEMO0009", -1)
    why = "--why", "Bill Okafor mailed Doe, Jane"
    conro("suppress", alert_id, "--workdir", workdir, "--until", "2025-04-01", *why)
    conro("label", "unknown", alert_id, "--workdir", workdir, *why)
    conro("hold", "DEMO0009", "--workdir", workdir, *why)
    conro("search", "okafor", "--workdir", workdir)
    (workdir / "watchlist.csv").write_text("user,notice_given\nBill Okafor,2025-03-01\nDEMO0009,Jane\n")
    page = sign_in("all@soc.example", *WORK)
    addresses = {"/?state=all", "/queue.csv?state=all", "/people", "/people?q=engineer", "/review", "/rules", "/health"}
    addresses |= {"/search?q=dropbox.com", "/search?q=gmail.com", "/search?q=corp.example"}
    for user in "DEMO0009", "DEMO0010", "DEMO0011":
        open_alert(page, workdir, user, -1)
        addresses |= {page.url, *(link.get_attribute("href") for link in page.locator("h1 a, .chosen p a").all())}
    for address in *addresses, "/audit":
        answer = page.request.get(address)
        assert answer.ok
        assert not [name for name in NAMES if name in html.unescape(answer.text()).lower()], address

    page.goto(f"/alerts/{alert_id}")
    for structure in "a .pdf file", "dropbox.com", "gmail.com · 1 recipient · 1 attachment", "5 words, hidden":
        assert structure in text_of(page)


def test_a_search_does_not_lift_the_mask(sign_in):
    analyst = sign_in("ana@soc.example", "analyst")
    for text in "DEMO0009", "okafor", "billokafor.example", "bokafor.dropbox.com", "jane.doe@gmail.com", "PC-0009":
        assert queue(analyst, f"state=all&q={text}") == []
        analyst.goto(f"/people?q={text}")
        assert "0 people found" in text_of(analyst)
        analyst.goto(f"/search?q={text}&why=because")
        assert re.search("for an investigator|0 events", text_of(analyst))
    assert len(queue(analyst, "q=keylog.example")) == 1

    investigator = sign_in("ivy@soc.example", "investigator")
    investigator.goto("/search?q=cv.pdf")
    assert "Give a reason" in text_of(investigator)
    investigator.get_by_label("Why you search").fill("who else has it")
    press(investigator, "Search")
    assert re.search(r"1 event of 1 person.*Person \w{6}", text_of(investigator))


def test_a_reveal_uncovers_one_person_for_one_investigator(sign_in, workdir):
    page = sign_in("ivy@soc.example", "investigator")
    colleague = sign_in("ian@soc.example", "investigator")
    open_alert(page, workdir, "DEMO0011")
    person = page.locator("h1 a").get_attribute("href").rpartition("/")[2]
    assert post(page, "/reveal", {"person": person}).status == 400
    assert post(page, "/export", {"person": person, "from": "2025-03-01", "to": "2025-03-20"}).status == 400

    follow(page, "People")
    page.get_by_label("Full name, account or address").fill("okafor, bill")
    page.get_by_label("Why you need this person").fill("HR asked")
    press(page, "Reveal and open")
    page.get_by_text("Export the evidence").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export", exact=True).click()
    assert "by ivy@soc.example" in zipfile.ZipFile(download.value.path()).read("chronology.html").decode()
    assert [name for name in queue(other_tab(page)) if "DEMO" in name] == ["DEMO0009"]
    assert [name for name in queue(colleague) if "DEMO" in name] == []
    reveals = [(act.by, act.user, act.detail) for act in audit_trail(Workdir(workdir)) if act.what == "reveal"]
    assert reveals == [("ivy@soc.example", "DEMO0009", "HR asked")]


def test_an_administrator_suppresses_and_checks_the_log(sign_in, workdir):
    page = sign_in("adam@soc.example", "administrator")
    open_alert(page, workdir, "DEMO0001")
    assert page.get_by_role("button", name=re.compile("Malicious|Reveal")).count() == 0
    fill_in(page, "Suppress alerts like this", "The known cause", "the backup")
    press(page, "Suppress")
    follow(page, "Audit log")
    press(page, "Check the chain")
    assert "The chain of 3 entries is whole" in text_of(page)
    entry = workdir / "audit/000000000003.json"
    entry.write_text(entry.read_text().replace("adam@", "ana@"))
    press(page, "Check the chain")
    assert "entry 3 has been changed" in text_of(page)
    assert "tampered with" in refused("audit", "--workdir", workdir, status=1)


def test_signing_in_over_tls(serve, new_page, provider, sign_in_settings, tmp_path):
    make_certificate(tmp_path)
    port = free_port()
    tls = {"desk_tls_cert": str(tmp_path / "cert"), "desk_tls_key": str(tmp_path / "key")}
    settings = sign_in_settings | {"groups_claim": "realm_access.roles", "name_claim": "sub"}
    server = serve(port=port, sign_in=settings, desk_url=f"https://127.0.0.1:{port}/", **tls)
    provider.claims = {"realm_access": {"roles": ["analyst group"]}}
    page = new_page(server.address, ignore_https_errors=True)
    follow(page, "Sign in")
    click_through(page.locator(".queue a").first)
    press(page, "Benign")
    assert "Recorded as benign" in text_of(page)
    assert [cookie["secure"] for cookie in page.context.cookies()] == [True]


def test_it_listens_beyond_loopback_only_with_sign_in_and_tls_or_a_proxy(sign_in_settings, tmp_path):
    def check(**settings):
        check_exposure(load_settings(None, desk_host="0.0.0.0", **settings))

    team = {"sign_in": sign_in_settings, "desk_url": "https://conro.example"}
    not_a_certificate = dict.fromkeys(["desk_tls_cert", "desk_tls_key"], str(tmp_path / "secret"))
    for settings, words in [
        ({}, "needs the setting sign_in"),
        ({"desk_behind_proxy": True}, "needs the setting sign_in"),
        (team, "--behind-proxy"),
        (team | {"desk_behind_proxy": True, "desk_url": "http://conro.example"}, "https://"),
        (team | not_a_certificate, "not a certificate"),
    ]:
        with pytest.raises(InputError, match=words):
            check(**settings)
    check(**team, desk_behind_proxy=True)


def test_behind_a_proxy_it_goes_by_its_public_address(serve, sign_in_settings):
    server = serve(sign_in=sign_in_settings, desk_url="https://Conro.example:443", desk_behind_proxy=True)

    def ask(method, path, **headers):
        with closing(HTTPConnection(*server.listener.getsockname())) as connection:
            connection.request(method, path, headers={"Host": "conro.example", **headers})
            return connection.getresponse()

    assert "redirect_uri=https%3A%2F%2Fconro.example%2Fsigned-in" in ask("GET", "/sign-in").headers["Location"]
    assert ask("POST", "/verdict", Origin="https://conro.example").status == 401
    assert ask("POST", "/verdict", Origin="http://conro.example").status == 403
    assert ask("GET", "/", Host="other.example").status == 403
