import numpy as np
import pyarrow as pa
import pytest

from conro.encoder import metrics
from conro.encoder.scoring.calibration import Calibration
from conro.sessionizer.events import HOUR, TIME

SCORED = pa.table(
    {
        "user": ["a", "n", "a", "b", "n"],
        "score": [5.0, 4.0, 3.0, 2.0, 1.0],
        "alert": [True, True, False, False, False],
        "verdict": [2, 0, 2, 2, 0],
        "scenario": ["x", "", "x", "y", ""],
        "start": pa.array([5 * HOUR, 0, HOUR, 0, 0], TIME),
        "closed": pa.array([6 * HOUR, 0, 2 * HOUR, 0, 0], TIME),
    }
)


def test_figures():
    figures = metrics.measure(SCORED)
    assert figures.average_precision == pytest.approx((1 + 2 / 3 + 3 / 4) / 3)
    assert figures.recall_at_false_positive_rate["0.01"] == pytest.approx(1 / 3)
    assert (figures.insiders, figures.insiders_caught, figures.false_alerts_per_1000) == (2, 1, 500)
    assert figures.false_alerts_per_1000_days == 1000
    assert figures.median_hours_to_first_alert == 5
    assert metrics.by_scenario(SCORED)["y"].average_precision == 0.5
    assert metrics.measure(SCORED[4:]).average_precision is None


def test_curves():
    curves = metrics.curves(SCORED)
    assert curves["insiders_caught"].tolist() == [0.5, 0.5, 0.5, 1, 1]
    assert curves["false_alerts_per_1000"].tolist() == [0, 500, 500, 500, 1000]


@pytest.mark.parametrize("count", [500, 50_000])
def test_the_threshold_keeps_its_budget_even_beyond_the_sample(count):
    random = np.random.default_rng(0)
    rates = [np.exp(-Calibration.fit(random.exponential(size=count)).threshold(0.001)) for _ in range(20)]
    assert 0.0005 < np.median(rates) < 0.002


def test_rarity_claims_no_more_than_was_measured():
    calibration = Calibration.fit(np.random.default_rng(0).exponential(size=954))
    assert calibration.rarity(np.array([99.0]))[0] == pytest.approx(954)


def test_a_crowd_of_equal_scores_does_not_alert():
    calibration = Calibration.fit(np.ones(1000))
    assert calibration.threshold(0.01) > 1
    assert np.isfinite(calibration.rarity(np.array([0.0, 1.0, 99.0]))).all()
