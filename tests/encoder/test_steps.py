"""The default encoder, with no labels."""

import numpy as np
import pytest
import torch

from conro.encoder import serialization
from conro.encoder.conro.recipe import DEFAULT
from conro.encoder.scoring.explanation import explain
from conro.encoder.steps.inputs import inputs_of, word_vectors
from conro.encoder.steps.network import StepNetwork
from conro.encoder.steps.pasts import Pasts
from conro.encoder.steps.table import Steps
from conro.encoder.steps.thefts import look_alikes
from conro.encoder.training.fitting import train
from conro.encoder.training.sample import Sample
from conro.sessionizer.actions import Action
from conro.sessionizer.profiles.context import Context
from conro.sessionizer.progress import silently
from tests.encoder.firm import ORGANISATION, TEAMS, habits, rows_of, sessions_of, takes, told, uploads

STOLEN = {("LAB1", day): habits("LAB5", day) for day in (50, 51, 52)}
THEFT = ("SALES2", 55)
LEAK = [("LEGAL4", day) for day in (51, 53, 54, 56)]
PRIVATE = {("LAB3", day): uploads("somebody.example", 1) for day in range(0, 40, 2)}
NOW_AND_THEN = {(user, 10 + k): uploads("dropbox.com", 2) for k, user in enumerate(TEAMS) if user != "LEGAL4"}
NEW_TOOLS = [(Action.RUN, f"rollout{number}", 0) for number in range(5)]
ROLLOUT = {(user, day): NEW_TOOLS for user in TEAMS for day in range(58, 66)}


@pytest.fixture(scope="module")
def sessions():
    theft = {THEFT: takes("lab/drafts", 6) + uploads("drop.example", 6)}
    return sessions_of(
        66, PRIVATE | ROLLOUT | NOW_AND_THEN | theft | dict.fromkeys(LEAK, uploads("dropbox.com", 2)), STOLEN
    )


@pytest.fixture(scope="module")
def trained(sessions):
    return train(told(sessions, 45), DEFAULT, 0.001, 0, silently)


@pytest.fixture(scope="module")
def encoder(trained):
    return trained.detector.scorer.encoder


def test_it_finds_an_impostor_for_days_and_a_small_theft(sessions, encoder):
    impostor, theft, _ = encoder.log_odds(Steps.of(sessions)).T
    ordinary = np.setdiff1d(
        np.flatnonzero(np.isin(sessions["day"], range(45, 58))), rows_of(sessions, [*STOLEN, THEFT, *LEAK])
    )
    assert impostor[rows_of(sessions, STOLEN)].min() > max(impostor[ordinary].max(), 0)
    assert theft[rows_of(sessions, [THEFT])][0] > max(theft[ordinary].max(), 0)


def test_a_small_upload_that_anyone_makes_once_looks_like_a_leak_when_it_is_repeated(sessions, encoder):
    first, *_, last = encoder.evidence(Steps.of(sessions.take(rows_of(sessions, LEAK))))
    assert last > first + 1


def test_tools_that_everyone_adopts_are_nothing(sessions, encoder):
    impostor, _, _ = encoder.log_odds(Steps.of(sessions.filter(sessions["day"].to_numpy() > 58))).T
    assert impostor.max() < -0.5


def test_its_reason_names_the_activities_that_moved_it(sessions, trained):
    (reasons,) = explain(trained.detector.scorer, sessions.take(rows_of(sessions, [("LAB1", 50)])), ORGANISATION)
    (reason,) = (reason for reason in reasons if reason.signal == "encoder")
    acts = STOLEN["LAB1", 50]
    theirs = {target for day in range(50) for _, target, _ in habits("LAB1", day)}
    strongest = acts[reason.events[0] - 1][1]
    assert strongest not in theirs
    assert reason.observed.startswith("ran tool")
    assert "somebody else's work" in reason.usual


def test_a_sessions_effects_do_not_depend_on_the_others_in_its_batch(sessions, encoder):
    steps = Steps.of(sessions.take(rows_of(sessions, [THEFT, *STOLEN, *LEAK])))
    effects, kinds = encoder.effects(steps)
    alone = [encoder.effects(steps.take(np.array([row]))) for row in range(len(steps))]
    assert effects == pytest.approx(np.concatenate([its for its, _ in alone]), abs=1e-4)
    assert kinds == [kind for _, (kind,) in alone]
    assert kinds[:2] == ["theft", "impostor"]


def test_a_look_alike_has_both_unusual_data_and_an_unusual_way_out(sessions):
    steps = Steps.of(sessions.take(rows_of(sessions, [("LAB3", 38), THEFT])))
    assert look_alikes(steps).rows.tolist() == steps.take(np.array([1])).rows.tolist()


def test_a_word_needs_three_people(encoder):
    assert "upload+site+outside" in encoder.vocabulary.names
    assert "run+program+inside+tool7" in encoder.vocabulary.names
    assert not any("somebody" in word for word in encoder.vocabulary.names)


def test_numpy_encodes_as_torch_does(sessions, encoder):
    steps = Steps.of(sessions)
    inputs = inputs_of(steps, encoder.vocabulary)
    x = torch.from_numpy(np.hstack([word_vectors(encoder.vocabulary)[inputs.words], inputs.numbers.T]))
    network = StepNetwork(x.shape[1])
    network.load_state_dict({name: torch.from_numpy(encoder.weights[name]) for name in network.state_dict()})
    expected = network(x, torch.from_numpy(np.diff(steps.bounds)))[1].detach().numpy()
    assert encoder.log_odds(steps) == pytest.approx(expected, abs=1e-4)


def test_the_gradient_is_right_where_steps_are_alike():
    """A wrong gradient at tied maxima makes every weight grow, until the encoder gives all sessions the same odds."""
    torch.manual_seed(0)
    network, steps = StepNetwork(5).double(), torch.rand(2, 5, dtype=torch.float64).repeat(3, 1)

    def odds(scale):
        return network(scale * steps, torch.tensor([6]))[1]

    assert torch.autograd.gradcheck(odds, torch.ones(5, dtype=torch.float64, requires_grad=True))


def test_a_past_that_is_replayed_is_the_one_that_was_stored(sessions):
    pasts = Pasts(sessions)
    assert pasts.own(np.arange(len(sessions))).rows.tolist() == pasts.steps.rows.tolist()


def test_a_made_up_impostor_looks_as_a_real_one_does(sessions):
    pasts = Pasts(sessions_of(53, {}))
    donor, host = rows_of(sessions_of(53, {}), [("LAB5", 52), ("LAB1", 52)])
    places = pasts.steps.places(np.array([donor]))[0]
    made = pasts.moved(places, np.full(len(places), host), np.full(len(places), 2))
    real = Steps.of(sessions.take(rows_of(sessions, [("LAB1", 52)]))).rows
    fields = ["recent_days", "baseline_days", "days_since_first", "recent_span", "baseline_span"]
    assert made[fields].tolist() == real[fields].tolist()


def test_a_seed_fixes_the_model_and_a_bundle_keeps_it(sessions, trained):
    bundle = serialization.pack(trained)
    assert serialization.pack(train(told(sessions, 45)[::-1], DEFAULT, 0.001, 0, silently)).name == bundle.name
    context = Context.of(sessions)
    assert (
        serialization.unpack(bundle).scorer.scores(context).tolist() == trained.detector.scorer.scores(context).tolist()
    )


def test_a_few_days_give_a_model_with_no_encoder(sessions):
    detector = serialization.unpack(serialization.pack(train(told(sessions, 3), DEFAULT, 0.001, 0, silently)))
    assert detector.scorer.encoder is None
    assert np.isfinite(detector.score(sessions)["score"]).all()
    assert not len(detector.score(sessions[:0]))


def test_a_small_sample_still_holds_whole_pasts(sessions):
    sample = Sample(450)
    for day in range(66):
        table = told(sessions, 66).filter(sessions["day"].to_numpy() == day)
        sample.add(table.append_column("scenario", [[""] * len(table)]))
    assert len(sample.table) <= 600
    assert np.sum(np.unique(sample.table["user"], return_counts=True)[1] == 66) == 2
