"""Turns fitted models into bundles, and back."""

from dataclasses import asdict
from typing import Any

import safetensors.numpy

from conro.encoder.bundle import INCIDENTS, REPORTIT, SEEN, TENSORS, Bundle
from conro.encoder.conro.model import ConRo
from conro.encoder.conro.recipe import Recipe
from conro.encoder.conro.vocabulary import Vocabulary
from conro.encoder.reportit.reports import Report
from conro.encoder.reportit.retriever import Retriever
from conro.encoder.scoring import format_1
from conro.encoder.scoring.calibration import Calibration
from conro.encoder.scoring.detector import Detector
from conro.encoder.scoring.lessons import Lessons
from conro.encoder.scoring.scorer import PaperScorer, Scorer
from conro.encoder.scoring.weights import Weights
from conro.encoder.steps.model import StepEncoder
from conro.encoder.training.fitting import Trained
from conro.sessionizer.errors import InputError


def pack_conro(conro: ConRo) -> Bundle:
    tensors = conro.weights | {"words": conro.vocabulary.vectors, "centres": conro.centres}
    about = {"recipe": asdict(conro.recipe), "activities": conro.vocabulary.names, "reach": conro.reach}
    return Bundle(about, {TENSORS: safetensors.numpy.save(tensors)})


def unpack_conro(bundle: Bundle) -> ConRo:
    if "reach" not in bundle.about:
        raise InputError(f"model {bundle.name} scores sessions from logs, not lists of activities")
    tensors = safetensors.numpy.load(bundle.files[TENSORS])
    vocabulary = Vocabulary(bundle.about["activities"], tensors.pop("words"))
    centres = tensors.pop("centres")
    return ConRo(Recipe.of(bundle.about["recipe"]), vocabulary, tensors, centres, bundle.about["reach"])


def _pack_scorer(scorer: Scorer | PaperScorer) -> Bundle:
    if isinstance(scorer, PaperScorer):
        inner = pack_conro(scorer.conro)
        return Bundle(inner.about | {"weights": None}, inner.files)
    encoder = scorer.encoder
    words = encoder.vocabulary.names if encoder else None
    tensors = encoder.weights | {"words": encoder.vocabulary.vectors} if encoder else {}
    about = {"weights": asdict(scorer.weights), "lessons": asdict(scorer.lessons), "activities": words}
    return Bundle(about, {TENSORS: safetensors.numpy.save(tensors)})


def _unpack_scorer(bundle: Bundle) -> Scorer | PaperScorer:
    about = about_of(bundle)
    if not about["weights"]:
        return PaperScorer(unpack_conro(bundle))
    encoder = None
    if about["activities"]:
        tensors = safetensors.numpy.load(bundle.files[TENSORS])
        encoder = StepEncoder(Vocabulary(about["activities"], tensors.pop("words")), tensors)
    return Scorer(Weights(**about["weights"]), encoder, Lessons.of(about["lessons"]))


def pack(trained: Trained) -> Bundle:
    detector = trained.detector
    inner = _pack_scorer(detector.scorer)
    about = {
        "recipe": asdict(trained.recipe),
        "training": trained.summary,
        "changes": trained.changes,
        "threshold": detector.threshold,
        "calibration": asdict(detector.calibration),
    }
    ids = {SEEN: "\n".join(trained.seen).encode(), INCIDENTS: "\n".join(trained.incidents).encode()}
    files = inner.files | ids
    if retriever := detector.retriever:
        reports = [asdict(report) for report in retriever.reports]
        about["reportit"] = {
            "reports": reports,
            "least_similarity": retriever.least_similarity,
            "features": retriever.features,
        }
        files[REPORTIT] = safetensors.numpy.save(retriever.weights)
    return Bundle(about | inner.about, files)


def unpack(bundle: Bundle) -> Detector:
    about = about_of(bundle)
    calibration = Calibration(**about["calibration"])
    return Detector(_unpack_scorer(bundle), calibration, about["threshold"], retriever_of(bundle))


def retriever_of(bundle: Bundle) -> Retriever | None:
    if not (about := about_of(bundle).get("reportit")):
        return None
    reports = [Report(**report) for report in about["reports"]]
    weights = safetensors.numpy.load(bundle.files[REPORTIT])
    return Retriever(weights, reports, about["least_similarity"], tuple(about["features"]))


def about_of(bundle: Bundle) -> dict[str, Any]:
    return format_1.converted(bundle.about) if bundle.format == 1 else bundle.about
