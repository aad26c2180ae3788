import csv
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from conro.console.commands import study
from conro.encoder.conro.recipe import PRESETS
from conro.sessionizer.labels.thinning import Thinning
from tests.support import conro, events


@pytest.fixture
def answers(company, tmp_path):
    """As CERT names its insiders' rows: here, the drives of the two thieves."""
    rows = [
        line
        for line in (company.logs / "device.csv").read_text().splitlines()
        if line.split(",")[2] in ("DEMO0001", "DEMO0007")
    ]
    (path := tmp_path / "r9-1.csv").write_text("".join(f"device,{row}\n" for row in rows))
    return path


@pytest.fixture(autouse=True)
def brief_fits(monkeypatch):
    for name, recipe in PRESETS.items():
        monkeypatch.setitem(PRESETS, name, replace(recipe, least_batches=0, stage_one_epochs=1, stage_two_epochs=1))


def table(folder):
    with (folder / "study.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_handful_of_insiders_get_their_ranks(company, answers, tmp_path):
    said = conro("study", company.logs, "--labels", answers, "--out", tmp_path / "out", "--preset", "default").out
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["curves.svg", "study.csv", "study.md"]
    assert [(row["data"], row["insider"], row["rank among people"]) for row in table(tmp_path / "out")] == [
        (data, user, "1.0") for data in ("volume varied", "as released") for user in ("DEMO0001", "DEMO0007")
    ]
    assert "Quote the rows marked volume varied" in said


def test_many_get_figures_and_a_split_may_be_by_time(company, answers, tmp_path, monkeypatch):
    monkeypatch.setattr(study, "HANDFUL", 0)
    said = conro("study", company.logs, "--labels", answers, "--out", tmp_path / "out", "--until", "2025-03-20").out
    rows = table(tmp_path / "out")
    assert [row["preset"] for row in rows] == ["default", "paper"] * 2
    assert float(rows[0]["average precision"]) > 0.8  # It rests on three malicious sessions.
    assert "of 1 insiders" in said


def test_thinning_varies_each_day_and_spares_the_answers():
    days = [events("08:00 logon", *(f"09:{k:03} visit" for k in range(200)), day=day) for day in range(30)]
    thin = Thinning([days[0]["id"][k].as_py() for k in range(201)])
    kept = np.array([len(thin(day)) - 1 for day in days]) / 200
    assert kept[0] == 1
    assert 0.3 < kept.min() < 0.55 < 0.85 < kept[1:].max()
    assert thin(pa.concat_tables(days)).equals(pa.concat_tables(map(thin, days)))
