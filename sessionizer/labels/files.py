"""Reads labels: CERT's answers, or a CSV of labelled windows."""

import re
from collections.abc import Iterator

import pyarrow as pa

from conro.sessionizer.dates import Calendar
from conro.sessionizer.errors import InputError, as_input_error
from conro.sessionizer.files.small_tables import read_rows, read_text
from conro.sessionizer.files.unpacking import walk
from conro.sessionizer.identity.names import Names
from conro.sessionizer.labels.matching import Answer, Labels, Verdict, Window
from conro.sessionizer.sources.cert import LOGS

_REQUIRED = ("user", "start", "end", "verdict")
_ANSWER_FILE = re.compile(r"(^|/)r\d[^/]*\.csv$", re.IGNORECASE)
_CELL = r'"?[,;]"?([^,;"]+)'
_ANSWER_ROW = re.compile(rf'^"?({"|".join(LOGS)}){_CELL}{_CELL}(?:{_CELL}{_CELL})?', re.IGNORECASE)
_VERDICTS = {verdict.name.lower(): verdict for verdict in Verdict if verdict}


def read_labels(location: str, calendar: Calendar, names: Names | None = None) -> Labels:
    windows: list[Window] = []
    answers: list[Answer] = []
    for name, stream in walk(location, lambda path: _ANSWER_FILE.search(path) or _is_itself(path, location)):
        text = read_text(name, stream)
        if found := _answers(name, text.split("\n"), calendar, names or Names()):
            answers += found
        else:
            windows += _windows(read_rows(name, text, _REQUIRED, _REQUIRED) or {}, calendar, names or Names())
    if not windows and not answers:
        raise InputError(f"{location}: no labels; expected CERT's answers or a UTF-8 CSV with {','.join(_REQUIRED)}")
    return Labels(location, windows, answers)


def _is_itself(path: str, location: str) -> bool:
    return location.endswith(f"/{path}") or location == path


def _answers(name: str, lines: list[str], calendar: Calendar, names: Names) -> list[Answer]:
    """Only the log, id, date, user and host are read: what follows them varies, and is loosely quoted."""
    rows = [row for line in lines if (row := _ANSWER_ROW.match(line))]
    times = Calendar(calendar.timezone, False).parse(pa.array([row[3].strip() for row in rows], pa.string()))
    return [
        Answer(row[1].lower(), row[2], int(time), name, names.user(row[4] or "") or "", names.host(row[5] or ""))
        for row, time in zip(rows, times, strict=True)
    ]


def _windows(rows: dict[str, dict[str, str]], calendar: Calendar, names: Names) -> Iterator[Window]:
    calendar = calendar.settled_by(
        pa.array([row[end] for row in rows.values() for end in ("start", "end")], pa.string())
    )
    for place, row in rows.items():
        with as_input_error(place):
            start, end = calendar.span(row["start"], row["end"])
        if (verdict := _VERDICTS.get(row["verdict"].lower())) is None:
            raise InputError(f'{place}: the verdict is "{row["verdict"]}", not malicious, benign or unknown')
        if not (user := names.user(row["user"])):
            raise InputError(f"{place}: no user")
        yield Window(user, start, end, verdict, names.host(row.get("pc", "")), row.get("scenario", ""))
