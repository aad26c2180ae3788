"""A small made-up firm whose sessions are built in memory: three teams, with folders, tools and one weekly job."""

import numpy as np
import pyarrow as pa

from conro.sessionizer.actions import Action
from conro.sessionizer.events import DAY, HOUR, MINUTE, TIME, events_from
from conro.sessionizer.labels.matching import Verdict
from conro.sessionizer.profiles.describe import describe
from conro.sessionizer.profiles.facts import Organisation
from conro.sessionizer.profiles.organisation import OrganisationHistory
from tests.support import sessionize_all

FIRST_DAY = 20_094 * DAY
MB = 1_000_000
TEAMS = {f"{team.upper()}{number}": team for team in ("legal", "sales", "lab") for number in range(8)}
ORGANISATION = Organisation(people={user: {"department": team} for user, team in TEAMS.items()})


def takes(folder, count):
    return [(Action.FILE_DOWNLOAD, f"/{folder}/file{number}.pdf", MB) for number in range(count)]


def uploads(site, megabytes):
    return [(Action.UPLOAD, f"https://{site}/upload", megabytes * MB)]


def habits(user, day):
    """Each person runs some of their own ten tools, and works on their team's files."""
    tools = np.random.default_rng(list(user.encode())).choice(40, 10, replace=False)
    random = np.random.default_rng([day, *user.encode()])
    acts = [(Action.RUN, f"tool{tool}", 0) for tool in tools if random.random() < 0.6]
    acts += takes(f"{TEAMS[user]}/{random.choice(['current', 'drafts'])}", random.integers(1, 6))
    if random.random() < 0.1:
        acts += uploads(f"partner{random.integers(6)}.example", 2)
    if random.random() < 0.03:
        acts += takes(f"{random.choice(['legal', 'sales', 'lab'])}/current", 1)
    return acts


def sessions_of(days, extra, instead=None):
    """Return each person's session of each day, with its `day`. `extra` and `instead` hold acts by (user, day)."""
    rows = []
    for user in TEAMS:
        for day in range(days):
            acts = (instead or {}).get((user, day)) or habits(user, day)
            acts = [(Action.LOGON, "", 0), *acts, *extra.get((user, day), []), (Action.LOGOFF, "", 0)]
            start = FIRST_DAY + day * DAY + 9 * HOUR
            rows += [(user, start + place * MINUTE // 2, *act) for place, act in enumerate(acts)]
    users, times, actions, targets, amounts = zip(*sorted(rows, key=lambda row: row[1]), strict=True)
    columns = {"user": users, "pc": users, "target": targets, "amount": amounts}
    columns |= {"time": pa.array(times, TIME), "action": pa.array(map(int, actions), pa.uint8())}
    stamped = OrganisationHistory({}, ORGANISATION).stamp(events_from({k: pa.array(v) for k, v in columns.items()}))
    sessions = describe({}, sessionize_all(stamped), ORGANISATION)[0]
    return sessions.append_column("day", [(sessions["start"].cast(pa.int64()).to_numpy() - FIRST_DAY) // DAY])


def rows_of(sessions, keys):
    places = {
        key: row for row, key in enumerate(zip(*sessions.select(["user", "day"]).to_pydict().values(), strict=True))
    }
    return [places[key] for key in keys]


def told(sessions, until, malicious=(), benign=()):
    """Return the sessions before a day, with these verdicts."""
    verdicts = np.full(len(sessions), Verdict.UNLABELLED, np.uint8)
    verdicts[rows_of(sessions, malicious)] = Verdict.MALICIOUS
    verdicts[rows_of(sessions, benign)] = Verdict.BENIGN
    return sessions.append_column("verdict", [verdicts]).filter(sessions["day"].to_numpy() < until)
