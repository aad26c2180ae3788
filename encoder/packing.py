"""Fitted models into bundles, and back."""

from dataclasses import asdict

import safetensors.torch
import torch

from conro.encoder.bundle import SEEN, TENSORS, Bundle
from conro.encoder.calibration import Calibration
from conro.encoder.conro import ConRo
from conro.encoder.detector import Detector, Scorer
from conro.encoder.evidence import Weights
from conro.encoder.network import SessionEncoder, best_device
from conro.encoder.recipe import Recipe
from conro.encoder.training import Trained
from conro.encoder.vocabulary import Vocabulary
from conro.sessionizer.errors import InputError


def pack_conro(conro: ConRo) -> Bundle:
    tensors = conro.network.state_dict() | {
        "words": torch.from_numpy(conro.vocabulary.vectors),
        "centres": conro.centres,
    }
    about = {"recipe": asdict(conro.recipe), "activities": conro.vocabulary.names, "reach": conro.reach}
    return Bundle(about, {TENSORS: safetensors.torch.save({name: t.cpu().clone() for name, t in tensors.items()})})


def unpack_conro(bundle: Bundle) -> ConRo:
    tensors, recipe = safetensors.torch.load(bundle.files[TENSORS]), Recipe(**bundle.about["recipe"])
    vocabulary, centres = Vocabulary(bundle.about["activities"], tensors.pop("words").numpy()), tensors.pop("centres")
    network = SessionEncoder(recipe.dimensions)
    network.load_state_dict(tensors)
    return ConRo(recipe, vocabulary, network.to(best_device()), centres.to(best_device()), bundle.about["reach"])


def pack(trained: Trained) -> Bundle:
    detector, weights = trained.detector, trained.detector.scorer.weights
    inner = pack_conro(detector.scorer.conro)
    about = {
        "training": trained.summary,
        "threshold": detector.threshold,
        "weights": asdict(weights) if weights else None,
        "calibration": asdict(detector.calibration),
    }
    return Bundle(about | inner.about, inner.files | {SEEN: "\n".join(trained.seen).encode()})


def unpack(bundle: Bundle) -> Detector:
    if "threshold" not in bundle.about:
        raise InputError(f"model {bundle.name} was made by conro.fit and cannot score logs; use conro train")
    weights = Weights(**bundle.about["weights"]) if bundle.about["weights"] else None
    calibration = Calibration(**bundle.about["calibration"])
    return Detector(Scorer(unpack_conro(bundle), weights), calibration, bundle.about["threshold"])
