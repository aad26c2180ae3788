"""What verdicts teach. Every test compares a fit on them with a fit on the same sessions and none."""

from dataclasses import replace

import numpy as np
import pytest

from conro.encoder import serialization
from conro.encoder.conro.recipe import DEFAULT
from conro.encoder.scoring.explanation import explain
from conro.encoder.scoring.lessons import Lessons
from conro.encoder.scoring.scorer import PARTS
from conro.encoder.scoring.weights import Weights
from conro.encoder.steps.model import KINDS
from conro.encoder.steps.table import Steps
from conro.encoder.steps.training import verdict_rates
from conro.encoder.training.confirmed_routes import affordable
from conro.encoder.training.fitting import train
from conro.encoder.training.part_weights import reweighted
from conro.encoder.training.threshold import after_verdicts, calibrated
from conro.pipeline.learning.similar import similar_sessions
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.progress import silently
from conro.store.models.bundles import add_model
from conro.store.models.registry import Registry
from conro.store.sessions.parquet import store_sessions
from conro.store.workdir import Workdir
from tests.encoder.firm import ORGANISATION, TEAMS, rows_of, sessions_of, takes, told, uploads

REFIT_DAY = 70
ARCHIVING = takes("legal/archive", 80) + uploads("vault.example", 75)
JOBS = [(f"LEGAL{week}", 42 + 7 * week) for week in range(5)]  # The last run comes after the refit.
CONFIRMED = {("SALES1", 50): "lab/drafts", ("LAB2", 60): "legal/drafts"}
LATER = {
    "the same route": (("SALES6", 74), takes("legal/drafts", 3) + uploads("notes.example", 3)),
    "the confirmed person again": (("SALES1", 78), takes("sales/current", 40)),
    "half of the job": (("LEGAL3", 88), takes("legal/archive", 80)),
}
NOT_THE_JOB = {
    "the same data elsewhere": (("LEGAL1", 77), takes("legal/archive", 80) + uploads("mega.nz", 75)),
    "the job and elsewhere": (("LEGAL6", 84), ARCHIVING + uploads("dropbox.com", 75)),
    "other data the same way": (("LEGAL5", 80), takes("sales/drafts", 80) + uploads("vault.example", 75)),
    "the job in another team": (("LAB7", 82), ARCHIVING),
    "far more than the job": (("LEGAL7", 86), takes("legal/archive", 400) + uploads("vault.example", 380)),
}
LATER |= NOT_THE_JOB
ONE_OFF = ("LAB4", 55)


@pytest.fixture(scope="module")
def sessions():
    thefts = {key: takes(folder, 4) + uploads("notes.example", 4) for key, folder in CONFIRMED.items()}
    one_off = {ONE_OFF: takes("lab/current", 60) + uploads("dropbox.com", 55)}
    return sessions_of(90, dict.fromkeys(JOBS, ARCHIVING) | thefts | one_off | dict(LATER.values()))


@pytest.fixture(scope="module")
def taught(sessions):
    return train(told(sessions, REFIT_DAY, CONFIRMED, [JOBS[0], ONE_OFF]), DEFAULT, 0.001, 0, silently)


@pytest.fixture(scope="module")
def untaught(sessions):
    return train(told(sessions, REFIT_DAY), DEFAULT, 0.001, 0, silently)


@pytest.fixture(scope="module")
def scored(sessions, untaught, taught):
    """The sessions as scored without the verdicts, and with them by a model that was stored."""
    return untaught.detector.score(sessions), serialization.unpack(serialization.pack(taught)).score(sessions)


def outcomes(scored, key):
    return [
        table.select(["score", "firm_score", "alert"]).take(rows_of(table, [key])).to_pylist()[0] for table in scored
    ]


def test_one_benign_verdict_quiets_a_scheduled_job_for_the_whole_team(scored, taught):
    before, after = outcomes(scored, JOBS[-1])
    assert after["score"] < before["score"] / 4
    assert not after["alert"]
    (job,) = taught.detector.scorer.lessons.jobs  # The one-off is no job.
    assert job.description.startswith("downloaded /legal/archive, then uploaded to vault.example")


@pytest.mark.parametrize("case", NOT_THE_JOB)
def test_it_quiets_nothing_else(scored, case):
    before, after = outcomes(scored, LATER[case][0])
    assert after["score"] > 0.85 * before["score"]
    assert after["alert"]


def test_an_open_session_that_may_become_the_job_has_no_firm_score(scored):
    before, after = outcomes(scored, LATER["half of the job"][0])
    assert after["firm_score"] < before["firm_score"] / 2
    assert np.all(scored[1]["firm_score"].to_numpy() <= scored[1]["score"].to_numpy() + 1e-9)


def test_malicious_verdicts_lift_the_route_for_other_people(sessions, scored, taught):
    key = LATER["the same route"][0]
    before, after = outcomes(scored, key)
    assert after["score"] > before["score"] + 2
    assert after["alert"]
    (reasons,) = explain(taught.detector.scorer, sessions.take(rows_of(sessions, [key])), ORGANISATION)
    assert sum(reason.weight for reason in reasons) == pytest.approx(after["score"], abs=1e-4)
    (route,) = (reason for reason in reasons if reason.signal == "route")
    assert route.text.endswith("uploaded to notes.example; 2 confirmed sessions did the same, and 0 of the others")


def test_a_thiefs_everyday_folder_is_no_part_of_a_route(taught):
    sources = {route.source for route in taught.detector.scorer.lessons.routes}
    assert {"/lab/drafts", "/legal/drafts"} <= sources
    assert not sources & {"/sales/current", "/sales/drafts", "/lab/current"}


def test_verdicts_move_the_encoder_that_knew_none(sessions, untaught, taught):
    """It learns what was confirmed, and does not draw anew which ordinary sessions to suspect."""
    steps = Steps.of(sessions)
    before, after = (one.detector.scorer.encoder.log_odds(steps) for one in (untaught, taught))
    theft, confirmed = map(list(KINDS).index, ("theft", "confirmed"))
    assert np.corrcoef(before[:, theft], after[:, theft])[0, 1] > 0.97
    (same_route,) = rows_of(sessions, [LATER["the same route"][0]])
    assert np.ptp(before[:, confirmed]) == 0
    assert after[same_route, confirmed] > np.quantile(after[:, confirmed], 0.99)


def test_the_encoder_learns_though_every_session_with_a_past_is_in_doubt(sessions):
    early = told(sessions, 22, [(user, 18) for user in TEAMS])
    encoder = train(early, replace(DEFAULT, learn_lessons=False), 0.001, 0, silently).detector.scorer.encoder
    assert np.ptp(encoder.log_odds(Steps.of(early))[:, list(KINDS).index("confirmed")]) > 0


def test_the_encoder_moves_further_the_more_people_are_confirmed():
    none, few, some, many, crowd = (verdict_rates(people).sum() for people in (0, 3, 20, 40, 500))
    assert 0 < none == few < some < many == crowd


def test_a_confirmed_person_stays_in_view(sessions, scored, taught):
    key = LATER["the confirmed person again"][0]
    before, after = outcomes(scored, key)
    assert after["score"] > 1.2 * before["score"]
    (reasons,) = explain(taught.detector.scorer, sessions.take(rows_of(sessions, [key])), ORGANISATION)
    assert "watched" in {reason.signal for reason in reasons}


def test_ordinary_sessions_alert_no_more(sessions, scored):
    is_ordinary = sessions["day"].to_numpy() >= REFIT_DAY
    is_ordinary[rows_of(sessions, [JOBS[-1], *(key for key, _ in LATER.values())])] = False
    before, after = (table["alert"].to_numpy()[is_ordinary].sum() for table in scored)
    assert after <= before


def test_each_confirmed_person_holds_a_little_of_the_budget_back(sessions, taught):
    normal = told(sessions, 40)
    scorer = taught.detector.scorer.without_lessons()
    unaided = replace(calibrated(scorer, normal, 0.05), threshold=0)

    def threshold_with(people):
        lessons = Lessons(confirmed=[(f"somebody {number}", 0) for number in range(people)])
        return after_verdicts(replace(scorer, lessons=lessons), unaided, normal, 0.05).threshold

    assert threshold_with(0) < threshold_with(3) < threshold_with(10) == threshold_with(100)


@pytest.mark.parametrize(
    ("others", "gaps", "lifts"),
    [(3, [1.0, 1], [4]), (30, [1.0, 1], []), (30, [1.0, 4.5], [3]), (30, [1.0, 9], [4]), (30, [-1.0, 1], [4])],
)
def test_a_common_route_may_bring_few_ordinary_sessions_near_the_threshold(sessions, taught, others, gaps, lifts):
    scorer = taught.detector.scorer
    takers = scorer.read(Context.of(sessions.take(rows_of(sessions, CONFIRMED)))).route_finder
    route = replace(scorer.lessons.routes[0], incidents=2, ordinary=others, lift=4)
    assert [one.lift for one in affordable([route], takers, np.array(gaps))] == lifts


def test_the_changes_are_told(taught):
    job, route, *_ = taught.changes
    assert job.startswith("A recurring job is quiet for its team")
    assert "notes.example" in route
    assert any("acts of 2 people" in change for change in taught.changes)


def test_weights_move_down_as_well_as_up_and_the_encoders_can_reach_zero():
    random = np.random.default_rng(0)
    malicious = np.arange(20_000) < 300
    parts = dict.fromkeys(PARTS, np.zeros(len(malicious)))
    parts["uploads"] = random.exponential(np.where(malicious, 5, 0.5))
    parts["printing"], parts["encoder"] = random.exponential(np.where(malicious, 0.5, 1.5), (2, len(malicious)))
    weights = reweighted(Weights(), parts, malicious, np.arange(len(malicious)))
    assert weights.signals["printing"] < 0.9 < 1.1 < weights.signals["uploads"]
    assert weights.signals["grants"] == 1
    assert weights.encoder == 0


def test_the_sessions_most_like_a_confirmed_one(sessions, scored, taught, tmp_path):
    workdir = Workdir(tmp_path)
    confirmed = sessions.take(rows_of(sessions, [("SALES1", 50)]))
    assert not len(similar_sessions(workdir, confirmed))
    bundle = serialization.pack(taught)
    add_model(workdir, bundle)
    with Registry.changing(workdir) as registry:
        registry.promote(bundle.name, "test")
    store_sessions(workdir, 0, scored[1].filter(sessions["day"].to_numpy() > 55).sort_by("closed"))
    similar = similar_sessions(workdir, confirmed).to_pylist()
    assert {one["user"] for one in similar[:2]} == {"LAB2", "SALES6"}
    assert "uploaded to notes.example" in similar[0]["shared"]
    assert len({one["user"] for one in similar} - {"SALES1"}) == 5
