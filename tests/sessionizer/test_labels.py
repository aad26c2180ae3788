import tarfile

import pytest

from conro.sessionizer.dates import Calendar
from conro.sessionizer.errors import InputError
from conro.sessionizer.labels.files import read_labels
from conro.sessionizer.labels.matching import Verdict, in_doubt
from tests.support import events, sessionize_all

HEADER = "user,start,end,verdict,pc\n"
NONE, BENIGN, BAD = Verdict.UNLABELLED, Verdict.BENIGN, Verdict.MALICIOUS


def days(count):
    return sessionize_all(*(events(f"08:00 logon id={{L{k}}}", "17:00 logoff", day=k) for k in range(count)))


def labels(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    return read_labels(str(tmp_path / "labels.csv"), Calendar())


@pytest.mark.parametrize(
    ("text", "verdicts"),
    [
        (HEADER + "U1,2024-01-01 17:00,2024-01-02 08:00,malicious,\n", [BAD, BAD, NONE]),
        (HEADER + "U1,2024-01-02,2024-01-02,malicious\n", [NONE, BAD, NONE]),
        (HEADER + "U1,2024-01-01,2024-01-03,malicious,A\nU1,2024-01-03,2024-01-03,benign\n", [BAD, BAD, BENIGN]),
        (HEADER + "U1,2024-01-01,2024-01-03,malicious,B\n", [NONE] * 3),
        (
            "\ufeffCases\r\n\r\nVerdict;End;Start;User\r\n;;;\r\nMalicious; 2.1.2024 9:00 AM;2.1.2024;u1\r\n",
            [NONE, BAD, NONE],
        ),
    ],
)
def test_a_window_labels_the_sessions_that_it_overlaps(tmp_path, text, verdicts):
    assert labels(tmp_path, text).apply(days(3))["verdict"].to_pylist() == verdicts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "\nU1,soon,2024-01-02,malicious\n", 'line 3: unreadable date "soon"'),
        (HEADER + "U1,2024-01-03,2024-01-02,malicious\n", "ends .* before it starts"),
        (HEADER + "U1,2024-01-01,2024-01-02,evil\n", 'the verdict is "evil"'),
        ("user,start,end\n", 'no column named "verdict"'),
        (HEADER, "no labels"),
    ],
)
def test_a_bad_labels_file_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        labels(tmp_path, text)


def test_labels_that_match_nothing_are_counted_or_refused(tmp_path):
    stranger = "U9,2024-01-01,2024-01-02,malicious\n"
    some = labels(tmp_path, HEADER + stranger + "U1,2024-01-01,2024-01-01,benign\n")
    some.apply(days(3))
    assert some.account() == "2 labelled windows: 1 match a session, 1 match none"
    none = labels(tmp_path, HEADER + stranger)
    none.apply(days(3))
    with pytest.raises(InputError, match="none of its 1 labels"):
        none.account()


def test_the_answers_of_the_release_that_matches(tmp_path):
    (answers := tmp_path / "answers/r4.2-3").mkdir(parents=True)
    (answers / "r4.2-3-U1.csv").write_text(
        'logon,"{L1}","01/02/2024 08:00:00",U1,"loose\nhttp,{X},1/2/2024 9:00:00,U2\n'
    )
    (answers.parent / "r2.csv").write_text("logon,{L0},3/6/2010 1:41:56,U7,PC-3,Logon\n")
    (answers.parent / "insiders.csv").write_text("dataset,scenario,details,user,start,end\n4.2,3,x,U1,/21/2011,\n")
    with tarfile.open(tmp_path / "answers.tar.bz2", "w:bz2") as tar:
        tar.add(answers.parent, "answers")
    for location in answers.parent, tmp_path / "answers.tar.bz2":
        found = read_labels(str(location), Calendar())
        assert found.apply(days(3))["scenario"].to_pylist() == ["", "3", ""]
        assert found.account() == "2 answer rows of release 4.2: 1 match a session, 1 match none"


def test_sessions_around_an_incident_are_in_doubt(tmp_path):
    labelled = labels(tmp_path, HEADER + "U1,2024-01-21,2024-01-21,malicious\n").apply(days(30))
    assert in_doubt(labelled).nonzero()[0].tolist() == [*range(6, 20), *range(21, 28)]
