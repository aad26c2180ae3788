"""conro: an insider-threat detector. `fit`, `score`, `save` and `load` offer ConRo for any sessions of activities."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from conro.api import fit, load, save, score

__all__ = ["fit", "load", "save", "score"]


def __getattr__(name: str) -> Any:
    """Loaded when first used, so that the command line starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'conro' has no attribute '{name}'")
    from conro import api

    return getattr(api, name)
