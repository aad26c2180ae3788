"""Profiles and models of the first stored format."""

import zlib
from base64 import b64decode

import numpy as np
import pytest

from conro.encoder import metrics
from conro.encoder.bundle import Bundle
from conro.encoder.reportit.retriever import Retriever
from conro.encoder.reportit.vision import SIDE
from conro.encoder.scoring import format_1
from conro.encoder.serialization import unpack
from conro.sessionizer.dates import Calendar
from conro.sessionizer.labels.files import read_labels
from conro.sessionizer.profiles.context import CONTEXT
from conro.sessionizer.profiles.days import FEATURES
from conro.sessionizer.profiles.describe import baseline_days, describe, profile_from_format_1
from conro.sessionizer.profiles.facts import Organisation
from tests.sessionizer.test_profiles import departed
from tests.support import events, sessionize_all, stored

DAY = ["08:00 logon", "09:00 visit target=http://www.news.example/a", "09:10 connect", "17:00 logoff"]
#: The first release wrote this after 40 weekdays of DAY, each with a mail to y.example.
PROFILE = b64decode(
    "eNq91skJwmAQhuE/CEaIC7hBjMEVf40YF3CDGNOAeLQMwQq8eRWswgLsxgLsQiMGhRwivIIfDMMM89wnJl45nKR2uSbO92fEJ9u1Y8rW7hbeux"
    "Vr48WPRnj/73grIfaq+p6ViFslqCUwLjALYBxg5sDMgJkCMwFmDMwImCEwA2D6wNjAdIGxgOkA0wZGAtMEpgFMHZgaMFVgTGDKwBjAlIDRgSkC"
    "UwAmD0wOmCwwGWDSwKSASQKjAROdXtD87j8x3z+Z3+8fMzFNJQ=="
)


def test_a_profile_keeps_its_days_hours_sites_hosts_and_counts():
    profiles = {"U1": profile_from_format_1(zlib.decompress(PROFILE))}

    def today(*more, day=56):
        return describe(profiles, sessionize_all(events(*DAY, *more, day=day)), Organisation())[0]

    assert baseline_days(profiles["U1"]) == 25
    assert departed(today()) == set()
    assert [step["baseline_days"] for step in today()["steps"][0].as_py() if step["subject"]] == [26]
    assert departed(today("13:00 connect", "13:30 connect", day=61)) == {"odd_hour", "odd_weekday", "drive_connections"}


def test_a_model_loads_and_scores_with_a_sensible_threshold(company, tmp_path):
    bundle = Bundle.read(next(path for path in (company.reference / "models").iterdir() if path.is_dir()))
    weights = {"signals": {"new_sites": 1.5, "away": 0.5}, "carried": 2.0, "encoder": 2.0, "exits": {"uploads": 0.3}}
    old = Bundle(bundle.about | {"weights": weights, "threshold": 4.8}, bundle.files, 1)
    for name, content in old.contents().items():
        (tmp_path / name).write_bytes(content)
    detector = unpack(Bundle.read(tmp_path))
    assert detector.scorer.encoder is None
    sessions = stored(company.reference, "closed", *CONTEXT.names).drop_columns(["score", "alert"])
    figures = metrics.measure(
        metrics.judged(read_labels(str(company.labels), Calendar()).apply(detector.score(sessions)))
    )
    assert figures.insiders_caught >= 2  # Without fitted tails, the quiet job hunt may pass.
    assert figures.false_alerts_per_1000 < 3


def test_reportit_finds_the_features_that_it_was_fitted_on_by_name():
    code = np.zeros((len(format_1.FEATURES), SIDE**2), np.float32)
    code[format_1.FEATURES.index("weekend"), 0] = 9
    retriever = Retriever({"code": code, "code_bias": np.zeros(SIDE**2, np.float32)}, [], 0, format_1.FEATURES)
    days = np.zeros((1, 3, len(FEATURES)), np.uint8)
    days[0, 0, FEATURES.index("weekend")] = 255
    assert retriever.images(days)[0, :, 0, 0] == pytest.approx([1, 0.5, 0.5], abs=0.01)
    assert set(format_1.FEATURES) <= set(FEATURES)
