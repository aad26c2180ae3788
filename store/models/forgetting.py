"""Removes a person's names from the models, where an analyst's note or the name of a folder has carried them in."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from conro.encoder.bundle import MANIFEST, Bundle
from conro.sessionizer.errors import InputError
from conro.store.files.locations import listing, put, remove_tree
from conro.store.models.bundles import GATE, add_model, model_folder
from conro.store.models.registry import Registry
from conro.store.workdir import Workdir


def forget_in_models(workdir: Workdir, names: re.Pattern[str]) -> None:
    """A model is named by its checksum, so one that held a name is replaced by a copy under a new name."""
    for folder in (path.parent for path in listing(workdir / "models", f"*/{MANIFEST}")):
        with suppress(InputError):  # A damaged model cannot be copied.
            old = Bundle.read(folder)
            new = Bundle(old.about | _redacted(_free_text(old), names), old.files, old.format)
            if new.name != old.name:
                _replace(workdir, old, new)


def _free_text(bundle: Bundle) -> dict[str, Any]:
    """Return the parts of a model that hold text from logs or from analysts. The rest is conro's own words."""
    return {key: bundle.about[key] for key in ("activities", "lessons", "changes", "reportit") if key in bundle.about}


def _redacted(value: Any, names: re.Pattern[str]) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, names) for item in value]
    return names.sub("(erased)", value) if isinstance(value, str) else value


def _replace(workdir: Workdir, old: Bundle, new: Bundle) -> None:
    add_model(workdir, new)
    if (gate := model_folder(workdir, old.name) / GATE).exists():
        put(model_folder(workdir, new.name) / GATE, gate.read_bytes())
    with Registry.changing(workdir) as registry:
        registry.promotions = [
            replace(promotion, model=new.name) if promotion.model == old.name else promotion
            for promotion in registry.promotions
        ]
    remove_tree(model_folder(workdir, old.name))
