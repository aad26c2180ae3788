"""The threshold delivers its budget, in small organisations and in large ones."""

import numpy as np
import pytest

from conro.encoder.scoring.calibration import Calibration, steadied

BUDGET = 0.001


@pytest.mark.parametrize("sessions", [300, 1000, 20_000])
def test_a_measured_threshold_keeps_its_budget_on_average(sessions):
    # The share of an exponential distribution above a threshold is known exactly.
    random = np.random.default_rng(0)
    thresholds = [Calibration.fit(random.exponential(size=sessions)).threshold(BUDGET) for _ in range(300)]
    assert np.exp(-np.array(thresholds)).mean() == pytest.approx(BUDGET, rel=0.25)


def test_the_rarity_at_the_threshold_is_the_budgets():
    calibration = Calibration.fit(np.random.default_rng(0).exponential(size=3000))
    assert calibration.rarity(np.array(calibration.threshold(BUDGET))) == pytest.approx(1 / BUDGET, rel=0.01)


@pytest.mark.parametrize("measured", [5.0, 12.0])
def test_few_sessions_move_the_threshold_little_and_many_decide_it(measured):
    typical = steadied(measured, 0, BUDGET)
    assert steadied(measured, 50, BUDGET) == pytest.approx(typical, abs=0.25)
    assert steadied(measured, 50_000, BUDGET) == pytest.approx(measured, abs=0.1)


def test_a_silent_organisation_still_needs_evidence_to_alert():
    assert steadied(0.0, 1_000_000, BUDGET) > 4
