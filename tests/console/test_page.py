"""The queue, an alert and a person, in Chromium."""

import csv
import io
import json
import re
import time
import zipfile
from datetime import timedelta

from conro.console.demo.organisation import write_lines
from conro.sessionizer.events import DAY, HOUR
from conro.store.alerts.log import append_alerts
from conro.store.alerts.revisions import revisions_for
from conro.store.triage.audit import audit_trail
from conro.store.triage.verdicts import decisions
from conro.store.workdir import Workdir
from tests.console.browsing import click_through, fill_in, follow, open_alert, press, queue, text_of
from tests.console.office import HOSTILE, NIGHT, alert_on, alerts_of, event, id_of_alert, sessions_of, write_events
from tests.support import conro, wait_for


def test_from_the_command_to_a_verdict(spawn, new_page, workdir):
    server = spawn("serve", "--workdir", workdir, "--port", 0, "--by", "desk 1")
    page = new_page(wait_for(lambda: server.out().strip() or server.poll()))
    assert "token" not in page.url
    follow(page, "DEMO0007")
    assert "Engineer · Design · reports to Made-up person 11 watchlist: notice given 2025-03-03" in text_of(page)
    risk = int(text_of(page, "#risk"))
    page.get_by_label("Note", exact=True).fill("took the designs\nand more")
    press(page, "Malicious")
    assert "took the designs\nand more" in page.locator(".decision").inner_text()
    assert 0 < int(text_of(page, "#risk")) < risk
    (given,) = decisions(Workdir(workdir))
    assert (given.verdict, given.by, given.alert, given.revision) == ("malicious", "desk 1", page.url[-24:], 1)

    assert "DEMO0007" in queue(page)
    assert queue(page, "state=malicious") == ["DEMO0007"]
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    (row,) = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert (row["person"], row["state"], row["alert"]) == ("Made-up person 7 (DEMO0007)", "malicious", given.alert)


def test_a_confirmed_alert_leads_to_other_peoples_sessions_like_it(page, workdir, company):
    conro("models", "promote", company.reference, "--workdir", workdir)
    follow(page, "DEMO0007")
    assert "sessions that are like" not in text_of(page)
    press(page, "Malicious")
    follow(page, "sessions that are like this one")
    rows = page.locator("tr").all_inner_texts()
    assert len(rows) == 5
    assert "DEMO0001" in rows[0]  # The other night theft is the nearest.
    assert not any("DEMO0007" in row for row in rows)


def test_a_verdict_on_a_session_that_did_not_alert_makes_a_case(page):
    follow(page, "Weekly sample")
    click_through(page.locator("main td a").first)
    user = re.search(r"DEMO\d+", text_of(page, "h1"))[0]
    press(page, "Malicious")
    follow(page, "Back to case C-")
    assert "no alert malicious" in text_of(page, "#case")
    assert queue(page, "state=malicious") == [user]
    page.go_back()
    click_through(page.locator("#case tr", has_text="no alert").get_by_role("link"))
    press(page, "Undecided")
    assert "undecided" in text_of(page, ".decision")
    assert "unknown" not in text_of(page)
    assert queue(page, "state=malicious") == []


def test_the_queue_is_searched_by_site_name_and_id(page, workdir):
    assert queue(page, "q=keylog.example") == ["DEMO0010"]
    assert queue(page, "q=Made-up person 7") == ["DEMO0007"]
    assert queue(page, "q=Made-up person 1") == ["DEMO0001"]
    assert queue(page, "q=leaks.example design") == ["DEMO0007"]
    for alert in alerts_of(workdir, "DEMO0001"):
        alert_id = alert["finding_info"]["uid"]
        conro("label", "benign", alert_id, "--workdir", workdir)
        for address in f"/?q={alert_id}", f"/?q={alert_id[:8].upper()}", f"/alerts/{alert_id[:6]}":
            page.goto(address)
            assert page.url.endswith(f"/alerts/{alert_id}")
    page.goto("/?q=" + re.search(r"C-\w+", text_of(page, "#case"))[0].lower())
    assert "DEMO0001" in text_of(page, "h1")
    assert queue(page, "q=DEMO0001") == []
    assert "1 case in other tabs" in text_of(page)


def test_the_timeline_sums_up_600_downloads_and_keeps_the_evidence(page, workdir):
    open_alert(page, workdir, "DEMO0009", -1)
    assert "600 files downloaded (1.2 GB)" in text_of(page, "details.chosen > summary")
    rows = page.locator("details.chosen tr:has(td)").all_inner_texts()
    assert len(rows) < 40
    assert len(rows) + sum(int(count) for count in re.findall(r"and (\d+) more", " ".join(rows))) == 612
    shown = text_of(page, "details.chosen")
    for text in "from 10.9.8.7 · country DE", "failed or blocked", "14 pages", "to Bill's stick", "Thursday 2025-03-13":
        assert text in shown
    assert HOSTILE[:-5] + "\\x1b[2J\\u202e" in shown
    assert page.locator("script, .events img, a[href^='http'], a[href^='//']").count() == 0
    follow(page, "All 612 events")
    assert page.locator(".events .time").count() == 612
    follow(page, "Back to case")
    assert "/alerts/" in page.url


def test_the_timeline_covers_the_week_and_each_site_that_a_reason_names(company, serve, new_page, workdir, tmp_path):
    first = NIGHT + timedelta(days=9)
    times = [first + timedelta(hours=3 * number) for number in range(30)]
    acts = [("logon", ""), ("visit", "https://www.video2.example/a"), ("logoff", "")]
    more = [event(time + timedelta(minutes=k), *act, "DEMO0003") for time in times for k, act in enumerate(acts)]
    write_events(tmp_path / "more/more.jsonl", more)
    conro("backfill", tmp_path / "more", "--workdir", workdir, "--model", company.reference)
    sessions = sessions_of(workdir, "DEMO0003")
    reason = alerts_of(workdir, "DEMO0001")[0]["unmapped"]["reasons"][0] | {"text": "new: video2.example, and more"}
    alert_id = alert_on(workdir, sessions[-2], reasons=[reason])
    page = new_page(serve().address)
    page.goto(f"/alerts/{alert_id}")
    within_a_week = [one for one in sessions if one["end"] >= sessions[-2]["start"] - 7 * DAY]
    assert page.locator("#timeline > details").count() == len(within_a_week) >= 30
    assert "www.video2.example" in text_of(page, "details.chosen .unusual")


def test_only_someone_who_was_there_before_is_suspected(page, workdir):
    stolen = next(one for one in sessions_of(workdir, "DEMO0011") if one["start"] % DAY > 22 * HOUR)
    page.goto(f"/alerts/{alert_on(workdir, stolen)}")
    assert "(DEMO0010) used the same host and left 7 minutes before" in text_of(page, "main > .warning")

    # The administrator DEMO0010 looks in on colleagues' hosts in the middle of their days.
    calls = [one for one in sessions_of(workdir, "DEMO0010") if one["pc"] == "PC-0003"]
    days = sessions_of(workdir, "DEMO0003")
    day = next(one for one in days for call in calls if one["start"] < call["start"] < one["end"])
    page.goto(f"/alerts/{alert_on(workdir, day)}")
    assert "(DEMO0010) logged on during this session" in text_of(page, "#host")
    assert "may not have been" not in text_of(page)


def test_an_alert_that_is_still_going_on_needs_no_stored_session(page, workdir):
    start = sessions_of(workdir, "DEMO0003")[-1]["end"] + DAY
    session = {"session_id": "ab" * 12, "user": "DEMO0003", "pc": "PC-0003", "start": start, "end": start + HOUR}
    page.goto(f"/alerts/{alert_on(workdir, session, ongoing=True)}")
    assert "still going on" in text_of(page, "#reasons")
    assert "not stored yet" in text_of(page, "#timeline")
    assert page.locator("#timeline > .events tr").count() > 0

    (seen,) = alerts_of(workdir, "DEMO0003")
    grown = seen | {"unmapped": seen["unmapped"] | {"activities": None}}
    append_alerts(Workdir(workdir), 0, revisions_for(grown, [seen], True, "stream", 1))
    wait_for(lambda: "2 revisions" in page.request.get(page.url).text())
    press(page, "Benign")
    assert "New evidence has come since you loaded the page, so 1 stays open" in text_of(page)
    assert "on revision 1" in text_of(page, ".decision")
    press(page, "Benign")
    assert [one.revision for one in decisions(Workdir(workdir))] == [1, 2]
    assert "DEMO0003" not in queue(page)


def test_hr_asks_about_someone_who_never_alerted(page, workdir):
    assert not alerts_of(workdir, "DEMO0003")
    follow(page, "People")
    page.get_by_label("Find a person").fill("demo0003@corp.example")
    press(page, "Find")
    assert "Made-up person 3 (DEMO0003) Engineer · Sales" in text_of(page)
    theirs = sessions_of(workdir, "DEMO0003")
    assert page.locator("circle").count() == len(theirs)
    assert "against 5 teammates" in text_of(page, "#habits")
    assert re.search(r"files to a drive 0 0 \d\.\d \d\d", text_of(page, "#amounts"))
    assert "PC-0003" in text_of(page, "#hosts")
    assert re.search(r"\.example \d+ \d of 5", text_of(page, "#sites"))

    page.get_by_label("Why a case is needed").fill("HR asked")
    press(page, "Open a case")
    fill_in(page, "Hold from retention", "The reason", "HR asked")
    press(page, "Hold")
    page.get_by_text("Export the evidence").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Export", exact=True).click()
    assert len(json.loads(zipfile.ZipFile(download.value.path()).read("evidence.json"))["sessions"]) == len(theirs)
    assert queue(page, "state=in progress&mine=1") == ["DEMO0003"]
    acts = [act.what for act in audit_trail(Workdir(workdir)) if act.user == "DEMO0003"]
    assert [acts[0], *acts[-2:]] == ["view of a person", "hold", "export"]

    follow(page, "Rules and holds")
    page.get_by_label("The reason").fill("HR is done")
    press(page, "Release")
    assert "Nobody is exempt" in text_of(page)


def test_who_else_went_to_this_site(page, workdir):
    follow(page, "Search")
    page.get_by_label("Text to find").fill("LEAKS.example")
    press(page, "Search")
    assert "6 events of 2 people" in text_of(page, "#people")
    click_through(page.locator("#people tr", has_text="DEMO0001").get_by_role("link", name="3 events"))
    assert "3 events of 1 person" in text_of(page, "#people")
    click_through(page.locator("#events a").first)
    assert "leaks.example" in text_of(page, ".events")
    searches = [(act.user, act.detail.split()[0]) for act in audit_trail(Workdir(workdir)) if act.what == "search"]
    assert searches == [("", "LEAKS.example"), ("DEMO0001", "LEAKS.example")]


def test_a_wrong_watchlist_is_reported_and_takes_nothing_down(page, workdir):
    rows = ["DEMO0001,soon,", "DEMO0007,2025-03-03,", "NOBODY,2025-03-03,", "demo0007,2025-03-04,", "a,b,c,d"]
    write_lines(workdir / "watchlist.csv", ["user,notice_given,last_day", *rows])
    assert queue(page, "watched=1") == ["DEMO0007"]
    page.get_by_text("The watchlist has 4 problems").click()
    assert sorted(re.findall(r"line (\d):", text_of(page, ".warning"))) == ["2", "4", "5", "6"]
    (workdir / "watchlist.csv").write_bytes(b"\xff\xfe")
    assert "DEMO0007" in queue(page)
    assert "nobody is watched" in text_of(page, ".warning")


def test_the_health_page_says_stopped_in_the_organisations_zone(serve, new_page, workdir):
    heard = {"format": 2, "at": 1741821000_000, "stopped": False, "watermark": 0, "lag": None}
    (workdir / "state/stream.json").write_text(json.dumps(heard))
    page = new_page(serve(timezone="Asia/Tokyo").address)
    follow(page, "Health and models")
    assert "stopped; last heard 2025-03-13 08:10" in text_of(page, "#standing")
    assert "UTC" not in text_of(page, "body")
    press(page, "Promote")
    press(page, "Pin the current model")
    assert "current, pinned" in text_of(page)


def test_the_printed_chronology_is_compact_and_dated(new_page, workdir, tmp_path):
    days = "--from", "2025-03-13", "--to", "2025-03-13"
    conro("export", "--workdir", workdir, "--user", "DEMO0009", *days, "--out", tmp_path / "out")
    page = new_page((tmp_path / "out/chronology.html").as_uri())
    assert re.search(r"2025-03-12 23:58:20 copied .* 2025-03-13 00:01:40 uploaded", text_of(page))
    assert page.locator("script, img, a").count() == 0
    pages = len(re.findall(rb"/Type /Page\b", page.pdf(format="A4")))
    assert page.locator(".printed tr").count() / pages > 30


def test_every_page_fits_a_phone(serve, new_page, workdir):
    page = new_page(serve().address, viewport={"width": 360, "height": 700})
    alert = f"/alerts/{id_of_alert(workdir, 'DEMO0009', -1)}"
    page.goto(alert)
    more = [page.locator(link).first.get_attribute("href") for link in ("h1 a", "details.chosen p a")]
    for address in "/", alert, *more, "/people", "/search?q=okafor", "/review", "/rules", "/health", "/audit?check=1":
        assert page.goto(address).ok
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address


def test_a_verdict_by_keyboard_alone(page, workdir):
    def tab_to(words):
        deadline = time.monotonic() + 20
        while words not in page.evaluate(
            "document.activeElement.ariaLabel || document.activeElement.innerText.slice(0, 40)"
        ):
            assert time.monotonic() < deadline
            page.keyboard.press("Tab")

    for words in "DEMO0001", "To the verdict":
        tab_to(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.type("by keys")
    tab_to("Benign")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert [(one.verdict, one.why) for one in decisions(Workdir(workdir))] == [("benign", "by keys")]
