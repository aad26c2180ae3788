"""The default detector on made-up organisations."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest

from conro.console.demo.insiders import job_hunt, keylogger, mail_home, night_theft
from conro.console.demo.organisation import FIRST_DAY, Plot, hire, live, write_lines, write_logs
from conro.encoder import metrics
from conro.encoder.conro.recipe import DEFAULT, PAPER
from conro.encoder.scoring.explanation import explain
from conro.encoder.scoring.weights import Weights
from conro.encoder.training import gate
from conro.encoder.training.fitting import train
from conro.sessionizer.dates import Calendar
from conro.sessionizer.errors import InputError
from conro.sessionizer.labels.files import read_labels
from conro.sessionizer.labels.matching import Labels, Verdict
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.profiles.describe import describe
from conro.sessionizer.profiles.facts import Organisation
from conro.sessionizer.profiles.organisation import OrganisationHistory
from conro.sessionizer.profiles.signals import NAMES
from conro.sessionizer.progress import silently
from conro.sessionizer.sessions.table import SESSIONS, events_of
from tests.support import read_archive, sessionize_all

PLOTS = [Plot(1, 100, night_theft), Plot(4, 100, job_hunt), Plot(10, 110, keylogger), Plot(13, 110, mail_home)]


def described(folder, staff, days, plots=()):
    records, lines = live(staff, days, plots)
    write_logs(folder, records)
    write_lines(folder / "labels.csv", lines)
    labels = read_labels(str(folder / "labels.csv"), Calendar()) if plots else Labels("", [], [])
    stamped = OrganisationHistory({}, Organisation()).stamp(read_archive(folder)[0])
    return labels.apply(describe({}, sessionize_all(stamped), Organisation())[0])


def fit(sessions, known=(), recipe=DEFAULT):
    """Told of the plots in `known` alone: the other attacks are among the sessions that it takes for normal."""
    verdicts = np.where(np.isin(sessions["scenario"].to_numpy(), known), Verdict.MALICIOUS, Verdict.UNLABELLED)
    told = sessions.drop_columns("verdict").append_column("verdict", pa.array(verdicts))
    return train(told, recipe, 0.001, 0, silently).detector


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    return described(tmp_path_factory.mktemp("past"), hire(30, seed=2), 140, PLOTS)


@pytest.fixture(scope="module")
def strangers(tmp_path_factory):
    return described(tmp_path_factory.mktemp("strangers"), hire(30, seed=3), 200, PLOTS)


@pytest.fixture(scope="module")
def detector(past):
    return fit(past, ["night theft", "job hunt", "keylogger", "mail home"])


@pytest.mark.parametrize("known", [[], ["night theft"], ["job hunt"]])
def test_it_catches_what_no_label_showed_among_people_it_never_saw(past, strangers, known):
    figures = metrics.measure(metrics.judged(fit(past, known).score(strangers)))
    assert figures.insiders_caught == 5  # with the account that the keylogger stole
    assert figures.false_alerts_per_1000 < 3


def test_no_flood_in_the_first_weeks_on_newcomers_or_after_a_holiday(tmp_path):
    staff = hire(40, seed=4)  # two of them start on day 165
    for person in staff:
        person.away.append((FIRST_DAY + timedelta(90), FIRST_DAY + timedelta(120)))
    sessions = described(tmp_path, staff, 200)
    first_weeks = sessions.filter(sessions["start"].to_numpy() < np.datetime64(FIRST_DAY + timedelta(14)))
    assert fit(first_weeks).score(sessions)["alert"].to_numpy().mean() < 0.003


def test_no_flood_where_half_use_drives_and_all_visit_new_sites(tmp_path, detector):
    staff = [replace(person, drive_uses=4 * (k % 2), explores=0.3) for k, person in enumerate(hire(30, seed=5))]
    sessions = described(tmp_path, staff, 180)
    early = sessions["start"].to_numpy() < np.datetime64(FIRST_DAY + timedelta(90))
    assert fit(sessions.filter(early)).score(sessions.filter(~early))["alert"].to_numpy().mean() < 0.003
    assert detector.score(sessions)["alert"].to_numpy().mean() < 0.003  # nor with another organisation's model


def test_each_reason_is_a_real_cause(detector, strangers):
    """Take away what a reason names, from the logs themselves, and the score falls."""
    scored = detector.score(strangers)
    alerts, tried = scored.filter(scored["alert"]), set()
    for row, reasons in enumerate(explain(detector.scorer, alerts, Organisation())):
        alert = alerts.take([row])
        assert sum(reason.weight for reason in reasons) == pytest.approx(alert["score"][0].as_py(), abs=1e-3)
        theirs = strangers.filter(strangers["user"].to_numpy() == alert["user"][0].as_py())
        earlier = theirs[: theirs["session_id"].to_pylist().index(alert["session_id"][0].as_py())]
        for reason in (
            reason for reason in reasons if reason.weight > 0.2 and reason.signal not in ("encoder", "watched")
        ):
            if reason.signal == "carried" and reason.weight < 0.5:  # Its days may be too slight to take away.
                continue
            past, events = earlier, events_of(alert)
            if reason.signal == "carried":
                past = earlier.filter(
                    (Context.of(earlier).matrix("excess").sum(1) < 0.2) | (np.arange(len(earlier), 0, -1) > 14)
                )
            elif reason.signal in ("away", "borrowed_account"):
                own_host = pa.repeat(theirs["pc"][0], len(events))
                events = events.set_column(1, "pc", own_host)
            elif len(reason.events) < len(events):
                events = events.take(np.delete(np.arange(len(events)), reason.events))
            else:  # the whole session lay in the odd hour: move it to the middle of the working day
                noon = (
                    events["time"].to_numpy()
                    - events["time"].to_numpy()[0]
                    + events["time"].to_numpy()[0].astype("M8[D]")
                )
                events = events.set_column(
                    2, events.schema.field("time"), pa.array(noon + np.timedelta64(12, "h")).cast(events["time"].type)
                )
            changed = pa.concat_tables([past.select(SESSIONS.names), sessionize_all(events)])
            again = detector.score(describe({}, changed, Organisation())[0][-1:])
            part = "score" if reason.signal == "route" else "firm_score"  # The encoder's part may move either way.
            assert again[part][0].as_py() < alert[part][0].as_py(), reason
            tried.add(reason.signal)
    assert tried >= {"carried", "new_sites", "odd_hour", "drive_connections", "files_to_drive", "away"}


def test_the_paper_preset_alerts_nearer_the_malicious_centre(past):
    few = past.filter(np.isin(past["user"].to_numpy(), [f"DEMO{number:04}" for number in range(8)]))
    detector = fit(few, ["night theft"], replace(PAPER, stage_one_epochs=1, stage_two_epochs=1))
    scored = detector.score(few)
    assert detector.threshold == 0
    assert scored["alert"].to_pylist() == (scored["score"].to_numpy() > 0).tolist()
    assert {reason.signal for (reason, *_) in explain(detector.scorer, scored[:5], Organisation())} == {"encoder"}


def test_too_few_sessions_are_refused(past):
    with pytest.raises(InputError, match="too little to train on: 5 normal sessions"):
        fit(past[:5])


def test_the_gate(past, detector):
    sessions = detector.score(past)
    encoder = detector.scorer.encoder

    def refusal(candidate, table=sessions):
        return gate.judge(candidate, detector, table, 0.001).refusal or "passed"

    def changed(**parts):
        return replace(detector, scorer=replace(detector.scorer, **parts))

    assert refusal(detector) == "passed"

    def with_all_weights(factor):
        return changed(encoder=replace(encoder, weights={name: w * factor for name, w in encoder.weights.items()}))

    assert "not finite" in refusal(with_all_weights(np.nan))
    assert "collapsed" in refusal(with_all_weights(0))
    assert "off its budget" in refusal(replace(detector, threshold=1.0))
    assert "it misses" in refusal(replace(detector, threshold=99.0))
    unlabelled = sessions.drop_columns("verdict").append_column("verdict", pa.array(np.zeros(len(sessions), np.uint8)))
    assert refusal(detector, unlabelled) == "passed"
    assert "too few labels" in refusal(
        changed(weights=Weights(dict.fromkeys(set(NAMES) - {"recipients"}, 0.0), 0, 0)), unlabelled
    )


def test_an_open_alert_is_not_fitted_as_normal(past):
    alerts = (np.arange(900) % 3 == 0) & (past[:900]["verdict"].to_numpy() == Verdict.UNLABELLED)
    seen = train(past[:900].append_column("alert", pa.array(alerts)), DEFAULT, 0.001, 0, silently).seen
    assert seen
    assert not set(seen) & set(past[:900].filter(alerts)["session_id"].to_pylist())
