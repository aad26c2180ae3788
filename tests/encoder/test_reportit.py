import json
import math
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
import torch

from conro.encoder.reportit import detection, losses, vision
from conro.encoder.reportit.fitting import fit_autoencoder, new_vit
from conro.encoder.reportit.look_alikes import with_check
from conro.encoder.reportit.reports import UNASSIGNED, Report, assign, catalogue
from conro.encoder.reportit.retriever import Retriever
from conro.encoder.scoring.weights import Weights
from conro.sessionizer.events import TIME
from conro.sessionizer.labels.matching import Verdict
from conro.sessionizer.profiles.context import CONTEXT, Context
from conro.sessionizer.profiles.days import FEATURES
from tests.encoder.firm import rows_of, sessions_of, takes, told, uploads
from tests.support import conro, json_lines, refused, stored

OWN = torch.tensor([0, 2, 0, 1, 0, 2, 0])


@pytest.fixture(params=range(3))
def pairs(request):
    random = torch.Generator().manual_seed(request.param)
    return [vision.unit(torch.randn(count, 5, generator=random, dtype=torch.float64)) for count in (len(OWN), 4)]


def chance(one, own, among):
    def weight(other):
        return math.exp(float(one @ other / one.norm() / other.norm()))

    return weight(own) / sum(map(weight, among))


def both_ways(images, texts):
    each = (-math.log(chance(i, t, texts)) - math.log(chance(t, i, images)) for i, t in zip(images, texts, strict=True))
    return sum(each) / (2 * len(images))


def test_each_loss_against_its_equation(pairs):
    images, reports = pairs
    found = {name: float(loss(*pairs, OWN, losses.class_weights(OWN, 4), 1.0)) for name, loss in losses.LOSSES.items()}
    assert found["plain batches"] == pytest.approx(both_ways(images, reports[OWN]))
    assert found["PruneBatch"] == pytest.approx(both_ways(images[[0, 1, 3]], reports[[0, 2, 1]]))
    weights = [len(OWN) / (3 * OWN.tolist().count(own)) for own in OWN]
    each = (-w * math.log(chance(i, reports[own], reports)) for i, own, w in zip(images, OWN, weights, strict=True))
    assert found["ClassBatch"] == pytest.approx(sum(each) / len(OWN))


def day(*features):
    return np.array([255 * (name in features) for name in FEATURES], np.uint8)


@pytest.fixture(scope="module")
def weights():
    days = np.random.default_rng(0).choice([0, 255], (300, 3, len(FEATURES)), p=[0.9, 0.1]).astype(np.uint8)
    return fit_autoencoder(days, 0) | new_vit(torch.Generator().manual_seed(0))


def test_images_are_sparse_and_numpy_encodes_them_as_torch_does(weights):
    days = np.stack([[day("web"), day("night"), day()]] * 2).astype(np.float32) / 255
    arrays = {name: tensor.numpy() for name, tensor in weights.items()}
    images = vision.images(np, arrays, days)
    assert images.shape == (2, 3, 32, 32)
    assert 0 < images.min() < images.mean() < 0.1 < images.max() < 1
    expected = vision.encode(torch, weights, vision.images(torch, weights, torch.from_numpy(days)))
    assert vision.encode(np, arrays, images) == pytest.approx(expected.numpy(), abs=1e-5)


def test_no_report_is_given_that_is_far_or_names_what_did_not_happen(weights):
    days, reports = np.stack([[day("night", "drive_connections", "web"), day(), day()]]), catalogue()
    arrays = {name: tensor.numpy() for name, tensor in weights.items()}
    own = vision.encode(np, arrays, Retriever(arrays, [], 0).images(days))

    def given(report, least=0.5):
        return Retriever(arrays | {"reports": 0.6 * own}, [report], least).similar_cases(days)[0]

    assert given(reports[1])["text"] == reports[1].text
    assert [given(reports[1], least=0.7), given(reports[0]), given(reports[-1])] == [None] * 3


def test_a_report_is_apt_only_where_the_evidence_is_of_its_kind():
    """All three later days hold the upload that the report names."""
    known = [(f"SALES{number}", 30 + number) for number in range(3)]
    alike, bulk, routine = later = [("LEGAL1", 42), ("LAB2", 43), ("LAB3", 44)]
    acts = {key: takes("lab/drafts", 6) + uploads(f"{key[0]}.example", 6) for key in [*known, alike]}
    sessions = sessions_of(45, acts | {bulk: uploads("dropbox.com", 900), routine: uploads("partner1.example", 2)})
    past = told(sessions, 40, known)
    past = past.append_column("scenario", [np.where(past["verdict"].to_numpy(), "Theft", "")])
    report = Report("Uploaded another team's files.", ["theft"], needs=["uploads"])
    retriever = with_check(Retriever({}, [report], 0), past, Weights().parts(Context.of(past)).sum(1), 6)
    days = Context.of(sessions.take(rows_of(sessions, later))).days
    assert report.fits(days[:, 0]).all()
    assert retriever.are_apt(days)[:, 0].tolist() == [True, False, False]


def test_a_day_gets_the_first_report_of_its_scenario_that_it_holds():
    cases = [
        ("2", day("unusual_drive_connections", "files_to_drive")),
        ("Job hunt", day("web")),
        ("9", day()),
        ("", day()),
    ]
    verdicts = [Verdict.MALICIOUS] * 3 + [Verdict.BENIGN]
    sessions = pa.table(
        {"user": ["U"] * 4, "end": pa.array([0] * 4, TIME), "verdict": verdicts, "scenario": [s for s, _ in cases]}
    )
    taking, searching, none, ordinary = assign(catalogue(), sessions, np.stack([its for _, its in cases]))
    assert [catalogue()[k].needs for k in (taking, searching, ordinary)] == [
        ["more_drive", "files_to_drive"],
        ["web"],
        [],
    ]
    assert none == UNASSIGNED


@pytest.mark.parametrize("is_frozen", [True, False])
def test_the_encoder_as_a_detector(weights, is_frozen):
    random, malicious = np.random.default_rng(0), np.arange(500) % 10 == 0
    days = (random.random((500, 3, len(FEATURES))) < 0.03).astype(np.float32)
    days[malicious, 0, : len(FEATURES) // 8] = 1
    images, vit = vision.images(torch, weights, torch.from_numpy(days)), new_vit(torch.Generator().manual_seed(1))

    def encode(pictures):
        return vision.encode(torch, weights | vit, pictures)

    known = images[100:], malicious[100:]
    score = (
        detection.frozen(encode, *known) if is_frozen else detection.fine_tuned(encode, list(vit.values()), *known, 0)
    )
    scores = score(images[:100])
    assert scores[malicious[:100]].min() > scores[~malicious[:100]].max()


def test_a_session_holds_its_day_so_far_and_the_two_before(company):
    sessions = stored(company.reference, *CONTEXT.names)
    theirs = sessions.filter(pa.compute.equal(sessions["user"], "DEMO0001")).sort_by("start")
    days, night = Context.of(theirs).days, int(np.argmax(theirs["alert"].to_numpy()))
    at_night, at_work = FEATURES.index("night"), FEATURES.index("office_hours")
    assert (days[night : night + 4, :, at_night] > 0).tolist() == [[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    assert (days[night : night + 2, 0, at_work] > 0).tolist() == [False, True]  # the day's work was still to come


def test_from_training_to_an_explained_alert(company, tmp_path, monkeypatch):
    workdir, logs = ("--workdir", tmp_path / "w"), company.logs
    conro("backfill", logs, *workdir, "--model", company.reference)
    thefts = sorted(
        (a for a in json_lines(tmp_path / "w", "alerts") if a["unmapped"]["user"] == "DEMO0007"),
        key=lambda a: a["time"],
    )
    conro(
        "label", "malicious", thefts[0]["finding_info"]["uid"], *workdir, "--why", "Emptied the vault.", "--as-report"
    )
    (own := tmp_path / "own.csv").write_text("Scenario;Text\nJob hunt;Shopped around, then packed a drive.\n")
    conro("train", logs, *workdir, "--labels", company.labels, "--reportit", "--reports", own)
    bundles = [json.loads(path.read_text())["about"] for path in (tmp_path / "w/models").glob("*/model.json")]
    (known,) = ([report["text"] for report in about["reportit"]["reports"]] for about in bundles if "reportit" in about)
    assert known[:2] == ["Emptied the vault.", "Shopped around, then packed a drive."]

    for scored in "alerts", "sessions", "state":  # A backfill does not score again what is stored.
        shutil.rmtree(tmp_path / "w" / scored)

    # Scoring needs neither torch nor the text model.
    without = (
        "import sys; sys.modules.update(torch=None, transformers=None); from conro.console.cli import main; main()"
    )
    subprocess.run([sys.executable, "-c", without, "backfill", logs, *workdir], check=True, capture_output=True)
    alerts = {a["finding_info"]["uid"]: a["unmapped"] for a in json_lines(tmp_path / "w", "alerts")}
    scenarios = {
        (about["user"], about["similar_case"]["scenario"]) for about in alerts.values() if "similar_case" in about
    }
    assert {("DEMO0001", "1"), ("DEMO0004", "job hunt")} <= scenarios
    conro("stream", "--workdir", tmp_path / "s", "--model", tmp_path / "w", "--follow", logs, "--until-caught-up")
    streamed = {
        a["finding_info"]["uid"]: a["unmapped"].get("similar_case") for a in json_lines(tmp_path / "s", "alerts")
    }
    assert streamed == {id_: about.get("similar_case") for id_, about in alerts.items()}

    id_ = next(id_ for id_, about in alerts.items() if about["user"] == "DEMO0004" and "similar_case" in about)
    told = conro("explain", id_, *workdir).out
    assert all(text in told for text in ("Shopped around", "not a record of what this person did", "behaviour image"))
    conro(
        "export",
        *workdir,
        "--user",
        "DEMO0004",
        "--from",
        "2025-01-01",
        "--to",
        "2025-12-31",
        "--out",
        tmp_path / "out",
    )
    assert not any(b"Shopped around" in path.read_bytes() for path in (tmp_path / "out").iterdir())

    refitted = conro("models", "refit", *workdir).out.split()[1]
    assert (tmp_path / "w/models" / refitted / "reportit.safetensors").exists()


def test_it_says_what_to_install(company, tmp_path, monkeypatch):
    training = "train", company.logs, "--workdir", tmp_path / "w", "--reportit"
    assert "give --labels" in refused(*training)
    monkeypatch.setenv("CONRO_TEXT_MODEL", str(tmp_path))
    assert "setting text_model" in refused(*training, "--labels", company.labels, status=1)
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert ".[reportit]" in refused(*training, "--labels", company.labels)
