"""The public CERT data, where CONRO_TEST_DATA names it."""

from collections import Counter

import pytest

from conro.sessionizer.dates import Calendar
from conro.sessionizer.labels.files import read_labels
from tests.support import read_archive, sessionize_all


@pytest.mark.parametrize(("release", "count"), [("r1", 809), ("r4.2", 10_000), ("r5.2", 1600), ("r6.2", 1600)])
def test_each_release_reads_with_no_rejects(data, release, count):
    events, rejects, _ = read_archive(data / "cert-formats" / release)
    assert (len(events), rejects) == (count, [])


def test_every_answer_row_of_the_other_releases_reads(data):
    answers = read_labels(str(data / "cert-formats/answers"), Calendar()).answers
    assert len(answers) == sum(
        len(path.read_bytes().splitlines()) for path in (data / "cert-formats/answers").iterdir()
    )
    assert min(answer.time for answer in answers) > 0


def test_sessions_of_the_full_logon_log(data):
    sessions = sessionize_all(read_archive(data / "cert-r4.2-logons")[0])
    assert Counter(sessions["implicit"].to_pylist()) == {False: 384_251, True: 17}
    assert set(sessions["close_reason"].to_pylist()) == {"logoff"}
