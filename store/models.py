"""The workdir's models: bundles that never change, and a pointer to the current one."""

import json
from pathlib import Path

from conro.encoder.bundle import MANIFEST, Bundle
from conro.sessionizer.errors import InputError
from conro.store.files import put
from conro.store.workdir import Workdir

FORMAT = 1
POINTER = "models/current.json"


def write_bundle(folder: Path, bundle: Bundle) -> None:
    for name, data in bundle.contents().items():
        put(folder / name, data)


def model_folder(workdir: Workdir, name: str) -> Path:
    return workdir / "models" / Path(name).name


def add_model(workdir: Workdir, bundle: Bundle) -> None:
    write_bundle(model_folder(workdir, bundle.name), bundle)


def promote(workdir: Workdir, name: str) -> None:
    put(workdir / POINTER, json.dumps({"format": FORMAT, "model": name}).encode())


def current_model(workdir: Workdir) -> Bundle:
    try:
        name = json.loads((workdir / POINTER).read_bytes())["model"]
    except FileNotFoundError:
        raise InputError(f"no model in {workdir.root}: run `conro train` first, or name one with --model") from None
    except (ValueError, KeyError) as error:
        raise InputError(f"{workdir / POINTER}: damaged: {error}") from error
    return Bundle.read(model_folder(workdir, name))


def choose_model(workdir: Workdir, named: str | None) -> Bundle:
    """A bundle's folder, another workdir's current model, one of this workdir's by name, or else its current one."""
    if named is None:
        return current_model(workdir)
    for folder in Path(named), model_folder(workdir, named):
        if (folder / MANIFEST).exists():
            return Bundle.read(folder)
    if not Workdir.at(named).manifest():
        raise InputError(f"{named}: neither a model nor a workdir")
    return current_model(Workdir.at(named))
