"""Every form acts once, on the state that it showed. Two analysts work at once, each with a server of their own."""

import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from conro.store.triage.audit import audit_trail
from conro.store.triage.holds import holds
from conro.store.triage.rules import stored_rules
from conro.store.triage.suppressions import suppressions
from conro.store.triage.verdicts import decisions
from conro.store.workdir import Workdir
from tests.console.browsing import fields_of, fill_in, follow, open_alert, press, queue, text_of
from tests.console.office import alerts_of
from tests.pipeline.servers import web_server
from tests.support import conro


@pytest.fixture
def colleague(serve, new_page):
    return new_page(serve(by="ben").address)


def status_of(server, path, data=None, has_token=True, **headers):
    if has_token:
        headers["Authorization"] = f"Bearer {server.address.split('=')[1]}"
    try:
        return urllib.request.urlopen(urllib.request.Request(server.origin + path, data, headers)).status
    except urllib.error.HTTPError as error:
        return error.code


def states(page):
    return page.locator("#case .alerts .tag").all_inner_texts()


def test_a_stale_bulk_verdict_does_not_overwrite_a_colleagues(page, colleague, workdir):
    open_alert(page, workdir, "DEMO0001", 0)
    open_alert(colleague, workdir, "DEMO0001", 1)
    press(colleague, "Malicious")
    page.get_by_label("Note", exact=True).fill("the backup,\nI think")
    page.get_by_label("Also for this case's").check()
    press(page, "Benign")
    assert "Since you loaded the page, ben marked the alert of Tue 2025-02-25" in text_of(page)
    assert len(decisions(Workdir(workdir))) == 1

    follow(page, "Back to the page")
    assert page.get_by_label("Note", exact=True).input_value() == "the backup,\nI think"
    page.get_by_label("Also for this case's").check()
    press(page, "Benign")
    assert states(page)[:3] == ["benign", "malicious", "benign"]


def test_a_bulk_verdict_is_undone_in_bulk(page, colleague, workdir):
    count = len(alerts_of(workdir, "DEMO0001"))
    open_alert(page, workdir, "DEMO0001", 0)
    press(page, "Compromised account")
    page.get_by_label("Also for this case's").check()
    press(page, "Benign")
    open_alert(colleague, workdir, "DEMO0001", 1)
    press(colleague, "Malicious")
    press(page, f"Undo “benign” on {count} alerts")
    assert "1 other has had a newer verdict, which stands" in text_of(page)
    assert states(page)[:3] == ["compromised account", "malicious", "open"]
    press(colleague, f"Undo “benign” on {count - 1} alerts")
    assert "Nothing was recorded" in text_of(colleague)


def test_a_stale_hold_form_changes_nothing(page, colleague, workdir):
    for browser, why in (page, "counsel"), (colleague, "HR"):
        open_alert(browser, workdir, "DEMO0001")
        fill_in(browser, "Hold from retention", "The reason", why)
    press(page, "Hold")
    press(colleague, "Hold")
    assert "ana put this person on hold" in text_of(colleague)
    assert holds(Workdir(workdir))["DEMO0001"].detail == "counsel"

    follow(colleague, "Back to the page")
    for browser in page, colleague:
        fill_in(browser, "Release the hold", "The reason", "done")
    press(page, "Release")
    press(colleague, "Release")
    assert [act.what for act in audit_trail(Workdir(workdir)) if "hold" in act.what] == ["hold", "hold released"]


def test_two_people_cannot_both_take_a_case(page, colleague, workdir):
    open_alert(page, workdir, "DEMO0001")
    open_alert(colleague, workdir, "DEMO0001")
    press(page, "Mark as in progress")
    press(colleague, "Take it")
    assert "ana assigned this case to ana" in text_of(colleague)
    follow(colleague, "Back to the page")
    colleague.get_by_label("A note on the case").fill("I know this one")
    press(colleague, "Add the note")
    press(colleague, "Take it")
    assert queue(page, "mine=1") == []
    assert queue(colleague, "state=in progress&mine=1") == ["DEMO0001"]
    open_alert(page, workdir, "DEMO0001", 2)
    assert "I know this one ben" in text_of(page, "#case")
    press(page, "Mark as finished")
    assert queue(page, "state=in progress") == []


def test_a_double_click_acts_once(serve, new_page, workdir):
    server = serve(mask_names=True)
    page = new_page(server.address)

    def twice_at_once(action, **typed):
        data = urlencode(fields_of(page, action) | typed).encode()
        with ThreadPoolExecutor(2) as pool:
            assert list(pool.map(lambda _: status_of(server, action, data), range(2))) == [200, 200]

    open_alert(page, workdir, "DEMO0001")
    for action in "/reveal", "/suppress", "/hold", "/note":
        twice_at_once(action, why="once")
    twice_at_once("/verdict", verdict="unknown")
    acts = [act.what for act in audit_trail(Workdir(workdir)) if "view" not in act.what]
    assert acts == ["reveal", "suppression", "hold", "case note", "verdict"]

    open_alert(page, workdir, "DEMO0007")
    page.get_by_role("button", name="Malicious").dblclick()
    page.locator(".decision").wait_for()
    assert len(decisions(Workdir(workdir))) == 2


def test_a_suppression_shows_its_scope_and_lifting_it_tells_the_truth(page, colleague, workdir):
    for browser in page, colleague:
        open_alert(browser, workdir, "DEMO0001")
        fill_in(browser, "Suppress alerts like this", "The known cause", "the backup")
    assert "copied to a drive: up to" in text_of(page, "aside")
    press(page, "Suppress")
    press(colleague, "Suppress")
    assert "ana suppressed alerts like this" in text_of(colleague)
    assert len(suppressions(Workdir(workdir))) == 1

    follow(colleague, "Back to the page")
    press(colleague, "Malicious")
    for browser in page, colleague:
        follow(browser, "Rules and holds")
    assert "void Its alert was judged malicious" in text_of(page)
    press(page, "Lift")
    assert "0 alerts are back" in text_of(page)
    press(colleague, "Lift")
    assert "that suppression has been lifted" in text_of(colleague)


def test_a_rule_is_switched_off_once(page, colleague, workdir, tmp_path):
    (tmp_path / "conro.toml").write_text('[rules.decoy]\nresources = ["*salaries*"]\nseverity = "high"\n')
    conro("rules", "apply", "--workdir", workdir, "--config", tmp_path / "conro.toml")
    for browser in page, colleague:
        follow(browser, "Rules and holds")
    press(page, "Switch off")
    press(colleague, "Switch off")
    assert "decoy has been changed, and it is off" in text_of(colleague)
    assert [rule.enabled for rule in stored_rules(Workdir(workdir))] == [False]


def test_a_note_outlasts_a_restart(serve, new_page, workdir):
    server = serve()
    page = new_page(server.address)
    open_alert(page, workdir, "DEMO0001")
    page.get_by_label("Note", exact=True).fill("a long\nnote")
    server.stop()
    restarted = serve(port=int(server.origin.rpartition(":")[2]))
    press(page, "Malicious")
    assert page.get_by_label("Your note").input_value() == "a long\nnote"
    page.context.new_page().goto(restarted.address)
    press(page, "Send it again")
    assert [(one.verdict, one.why) for one in decisions(Workdir(workdir))] == [("malicious", "a long\nnote")]


def test_the_tokens_address_works_from_another_site(serve, new_page):
    with web_server() as other_site:
        page = new_page(other_site.url.replace("127.0.0.1", "localhost"))
        page.set_content(f"<a href='{serve().address}'>conro</a>")
        follow(page, "conro")
    assert text_of(page, "h1") == "Queue"


def test_only_the_holder_of_the_token_gets_in(serve, workdir):
    server = serve()
    assert server.origin.startswith("http://127.0.0.1:")
    assert [status_of(server, path, has_token=False) for path in ("/", "/?token=wrong", "/queue.csv")] == [401] * 3
    assert status_of(server, "/") == 200
    assert status_of(server, "/", Host="elsewhere.example") == 403
    assert status_of(server, "/verdict", b"verdict=benign", Origin="http://127.0.0.1:9") == 403
    assert status_of(server, "/verdict", b"verdict=benign", has_token=False) == 403
    assert status_of(server, "/verdict", b"x" * 140_000) == 413
    missing = "/alerts/none", "/sessions/1-a", "/people/a", "/cases/a", "/none"
    assert [status_of(server, path) for path in missing] == [404] * 5
    wrong = "/?since=soon", "/search?q=a&from=2025-02-02&to=2025-01-01", "/search?q=" + "a" * 3000
    assert [status_of(server, path) for path in wrong] == [400] * 3
    assert not decisions(Workdir(workdir))
