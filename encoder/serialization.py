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
from conro.encoder.scoring.detector import Detector, Scorer
from conro.encoder.scoring.weights import Weights
from conro.encoder.training.fitting import Trained


def pack_conro(conro: ConRo) -> Bundle:
    tensors = conro.weights | {"words": conro.vocabulary.vectors, "centres": conro.centres}
    about = {"recipe": asdict(conro.recipe), "activities": conro.vocabulary.names, "reach": conro.reach}
    return Bundle(about, {TENSORS: safetensors.numpy.save(tensors)})


def unpack_conro(bundle: Bundle) -> ConRo:
    tensors = safetensors.numpy.load(bundle.files[TENSORS])
    vocabulary, centres = Vocabulary(bundle.about["activities"], tensors.pop("words")), tensors.pop("centres")
    return ConRo(Recipe(**bundle.about["recipe"]), vocabulary, tensors, centres, bundle.about["reach"])


def pack(trained: Trained) -> Bundle:
    detector, weights = trained.detector, trained.detector.scorer.weights
    inner = pack_conro(detector.scorer.conro)
    about = {
        "training": trained.summary,
        "threshold": detector.threshold,
        "weights": asdict(weights) if weights else None,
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
    about = _about(bundle)
    weights = Weights(**about["weights"]) if about["weights"] else None
    calibration = Calibration(**about["calibration"])
    return Detector(Scorer(unpack_conro(bundle), weights), calibration, about["threshold"], retriever_of(bundle))


def retriever_of(bundle: Bundle) -> Retriever | None:
    if not (about := _about(bundle).get("reportit")):
        return None
    reports = [Report(**report) for report in about["reports"]]
    weights = safetensors.numpy.load(bundle.files[REPORTIT])
    return Retriever(weights, reports, about["least_similarity"], tuple(about["features"]))


def _about(bundle: Bundle) -> dict[str, Any]:
    return format_1.converted(bundle.about) if bundle.format == 1 else bundle.about
