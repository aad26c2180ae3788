"""The workdir's models: bundles that never change."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from conro.encoder.bundle import MANIFEST, Bundle
from conro.sessionizer.errors import InputError
from conro.store.files.locations import Location, locate, put
from conro.store.models.registry import Promotion, Registry
from conro.store.workdir import Workdir

GATE = "gate.json"  # beside a refitted bundle, and no part of it

Loaded = TypeVar("Loaded")


def write_bundle(folder: Location, bundle: Bundle) -> None:
    for name, data in bundle.contents().items():
        put(folder / name, data)


def model_folder(workdir: Workdir, name: str) -> Location:
    return workdir / "models" / Path(name).name


def add_model(workdir: Workdir, bundle: Bundle) -> None:
    try:
        Bundle.read(model_folder(workdir, bundle.name))
    except InputError:  # not there, or not whole
        write_bundle(model_folder(workdir, bundle.name), bundle)


def first_readable(promotions: Sequence[Promotion], load: Callable[[str], Loaded]) -> Loaded:
    """The last promoted model or, if its files have been damaged since, the one before it."""
    for promotion in promotions[:0:-1]:
        with suppress(InputError):
            return load(promotion.model)
    return load(promotions[0].model)


def readable_model(workdir: Workdir, registry: Registry) -> Bundle:
    return first_readable(registry.promotions, lambda name: Bundle.read(model_folder(workdir, name)))


def current_model(workdir: Workdir) -> Bundle:
    if not (name := Registry.read(workdir).current):
        raise InputError(f"no model in {workdir.root}: run `conro train` first, or name one with --model")
    return Bundle.read(model_folder(workdir, name))


def choose_model(workdir: Workdir, named: str | None) -> Bundle:
    """A bundle's folder, another workdir's current model, one of this workdir's by name, or else its current one."""
    if named is None:
        return current_model(workdir)
    for folder in locate(named), model_folder(workdir, named):
        if (folder / MANIFEST).exists():
            if "threshold" not in (bundle := Bundle.read(folder)).about:
                raise InputError(f"{folder}: made by conro.fit, so it cannot score logs; use `conro train`")
            return bundle
    if not Workdir.at(named).manifest():
        raise InputError(f"{named}: neither a model nor a workdir")
    return current_model(Workdir.at(named))
