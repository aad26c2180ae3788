"""Each vectorised loss against a plain loop written from its equation."""

import math

import pytest
import torch

from conro.encoder.conro import losses
from conro.encoder.conro.recipe import PAPER

R, ALPHA = 9, 0.7


@pytest.fixture(params=range(4))
def case(request):
    random = torch.Generator().manual_seed(request.param)
    y = torch.tensor([0, 1, 0, 0, 0, 1, 0, 0, request.param % 2, 1, 1, 1], dtype=torch.bool)  # S, then S¹
    return torch.randn(len(y), 5, generator=random, dtype=torch.float64), y, random


def pair_loss(z_i, z_p, among):
    def weight(other):
        return math.exp(float(z_i @ other / z_i.norm() / other.norm()) / ALPHA)

    return -math.log(weight(z_p) / sum(weight(z_j) for z_j in among))


def centre(z, y):
    return sum(z[i] for i in range(R) if not y[i]) / sum(not y[i] for i in range(R))


def test_equations_1_and_2(case):
    z, y, _ = case
    total = 0
    for i in range(R):
        a = [j for j in range(len(z)) if j != i]
        b0 = [p for p in a if not y[p]]
        total += (1 - int(y[i])) * sum(pair_loss(z[i], z[p], z[a]) for p in b0) / len(b0)
    assert float(losses.contrastive_loss(z, y, R, ALPHA)) == pytest.approx(total / R)


def test_equation_3(case):
    z, y, _ = case
    expected = sum((1 - int(y[i])) * float((z[i] - centre(z, y)).norm()) for i in range(R)) / R
    assert float(losses.svdd_loss(z, y, R)) == pytest.approx(expected)


def test_the_mixes_and_equation_5(case):
    z, y, random = case
    mixes, radius = losses.mix_up(z, y, R, 3.0, PAPER, random), 3.0
    for row, i in enumerate(i for i in range(R) if y[i]):
        weights = []
        for mixed in mixes.z[row]:
            lines = [(z[j], z[i] - z[j]) for j in range(len(z)) if y[j] and j != i]
            fits = [(float((mixed - start) @ step / (step @ step)), start, step) for start, step in lines]
            (weight,) = [w for w, start, step in fits if torch.allclose(start + w * step, mixed, atol=1e-5)]
            weights.append(weight)
        assert len(weights) == 220
        assert all(0.92 - 1e-6 <= weight <= 1 for weight in weights[:20])
        assert -4 <= min(weights[20:]) < -3 < 3 < max(weights[20:]) <= 4
        outside = [float((mixed - centre(z, y)).norm()) > radius for mixed in mixes.z[row, 20:]]
        assert mixes.kept[row].tolist() == [True] * 20 + outside
    assert not mixes.kept.all()


def test_equations_6_and_7(case):
    z, y, random = case
    mixes, total = losses.mix_up(z, y, R, 3.0, PAPER, random), 0
    for row, i in enumerate(i for i in range(R) if y[i]):
        generated = list(mixes.z[row][mixes.kept[row]])
        c = [z[j] for j in range(len(z)) if j != i] + generated
        d = [z[j] for j in range(len(z)) if j != i and y[j]] + generated
        total += sum(pair_loss(z[i], z_p, c) for z_p in d) / len(d)
    assert float(losses.second_stage_loss(z, y, R, mixes, ALPHA)) == pytest.approx(total / R)
