"""The logs of a small made-up office, with the cases that the desk's tests look at. Nobody in it is real."""

import json
from datetime import UTC, datetime, timedelta

from conro.console.demo.insiders import job_hunt, keylogger, night_theft
from conro.console.demo.organisation import Plot, hire, live, write_lines, write_logs
from conro.store.alerts.log import all_alerts, append_alerts
from conro.store.alerts.revisions import first_revision
from conro.store.workdir import Workdir
from tests.support import stored

#: DEMO0001 and DEMO0007 fill drives on three nights each. DEMO0010 logs on as DEMO0011. DEMO0003 does nothing wrong.
PLOTS = [Plot(1, 45, night_theft), Plot(4, 42, job_hunt), Plot(7, 58, night_theft), Plot(10, 63, keylogger)]
DAYS = 73
#: On this night, DEMO0009 downloads 600 files and sends things home, under many spellings of their name.
NIGHT = datetime(2025, 3, 12, 23, 30, tzinfo=UTC)
SPELLINGS = [
    r"C:\Users\bokafor.CORP\Okafor, Bill\cv.pdf",
    "https://corp-my.sharepoint.com/personal%2Fbokafor%2FBill.Okafor",
    r"\\lt-bokafor.corp.local\share\Jane.Doe",
    "x" * 292 + "/Bill Okafor.xlsx",
]
HOSTILE = "<script>document.title=1</script><img src=x>\x1b[2J\u202e"
#: No masked page may hold any of these.
NAMES = ("demo00", "made-up", "pc-00", "okafor", "bill ", "jane", "10.9.8.7", "sales", "design")


def write_office(folder):
    staff = hire(12, seed=1)
    write_logs(folder, live(staff, DAYS, PLOTS)[0])
    rows = ["user,aliases,name,role,department,manager"]
    for number, person in enumerate(staff):
        name = "Bill Okafor" if number == 9 else f"Made-up person {number}"
        department = "Sales" if number < 6 else "Design"
        role = "Engineer" if number % 2 else "Accountant"
        rows.append(f"{person.user},{person.user}@corp.example,{name},{role},{department},Made-up person 11")
    write_lines(folder / "directory.csv", rows)
    write_events(folder / "night.jsonl", [*_first_haul(), *_night()])


def event(time, activity, target="", user="DEMO0009", **fields):
    known = {"date": time.isoformat(), "user": user, "pc": f"PC-{user[-4:]}", "activity": activity, "target": target}
    return {"conro_event": 1, "id": f"{activity}-{time:%m%d%H%M%S}", "source": "office", **known, **fields}


def write_events(path, events):
    write_lines(path, [json.dumps(one) for one in events])


def _first_haul():
    """DEMO0001's teammates use drives too, so the first night needs more files to lie well above the threshold."""
    start = datetime(2025, 2, 20, 1, 45, tzinfo=UTC)
    for number in range(40):
        yield event(start + timedelta(seconds=number), "copy_to_drive", f"plan{number}.doc", user="DEMO0001")


def _night():
    def at(seconds):
        return NIGHT + timedelta(seconds=seconds)

    yield event(at(0), "logon", address="10.9.8.7", country="DE")
    for number in range(600):
        url = f"https://files.corp.example/plans/plan{number}.pdf"
        yield event(at(10 + number), "file_download", url, size=2_000_000)
    for number, path in enumerate([*SPELLINGS, HOSTILE, "=1+1"]):
        yield event(at(1700 + number), "copy_to_drive", path, destination="Bill's stick", size=50_000_000)
    yield event(at(1900), "upload", "https://billokafor.example/in", size=900_000_000)
    yield event(at(1910), "upload", "https://bokafor.dropbox.com/in", size=700_000_000, outcome=1)
    mail = {"sender": "Bill Okafor <demo0009@corp.example>", "attachments": "Okafor.zip", "id": f"<{'m' * 78}>"}
    yield event(at(2000), "send", '"Doe, Jane" <jane.doe@gmail.com>', size=9_000_000, **mail)
    yield event(at(2100), "print", "Jane Doe review.docx", size=14, unit="pages", destination="Okafor printer")
    yield event(at(3600), "logoff")


def alerts_of(workdir, user):
    """The last revisions of a person's alerts, the earliest first."""
    return [one for one in all_alerts(Workdir.at(workdir)).values() if one["unmapped"]["user"] == user]


def id_of_alert(workdir, user, number=0):
    return alerts_of(workdir, user)[number]["finding_info"]["uid"]


def sessions_of(workdir, user):
    """A person's stored sessions, the earliest first, with times in milliseconds."""
    rows = [row for row in stored(workdir).sort_by("start").to_pylist() if row["user"] == user]
    return [row | {name: round(row[name].timestamp() * 1000) for name in ("start", "end")} for row in rows]


def alert_on(workdir, session, **about):
    """Store an alert on any session, with another alert's reasons, so that a test need not sway the model."""
    model = alerts_of(workdir, "DEMO0001")[0]
    place = {"user": session["user"], "pc": session["pc"], **about}
    finding = model | {"time": session["end"], "start_time": session["start"], "end_time": session["end"]}
    finding |= {
        "unmapped": model["unmapped"] | place,
        "finding_info": model["finding_info"] | {"uid": session["session_id"]},
    }
    append_alerts(Workdir.at(workdir), 0, [first_revision(finding, "stream")])
    return session["session_id"]
