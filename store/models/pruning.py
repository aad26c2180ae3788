"""Removes the old models that refits made. A model that somebody trained or promoted by hand always stays."""

from conro.encoder.bundle import MANIFEST
from conro.store.files.locations import listing, remove_tree
from conro.store.files.notes import read_note
from conro.store.models.bundles import GATE
from conro.store.models.registry import Registry
from conro.store.workdir import Workdir

#: So many of the latest refits stay, and so many of the latest promotions. With a refit a day, that is a month.
KEPT = 31
AUTOMATIC_PROMOTIONS = ("refit", "first fit")


def prune_models(workdir: Workdir) -> None:
    with Registry.changing(workdir) as registry:
        by_hand = [promotion for promotion in registry.promotions if promotion.why not in AUTOMATIC_PROMOTIONS]
        needed = {promotion.model for promotion in (*by_hand, *registry.promotions[-KEPT:])}
        refits = sorted(listing(workdir / "models", f"*/{GATE}"), key=lambda path: read_note(path)["at"])
        for folder in (path.parent for path in refits[:-KEPT] if path.parent.name not in needed):
            (folder / MANIFEST).unlink(missing_ok=True)  # Without this, what is left of the folder is no model.
            remove_tree(folder)
