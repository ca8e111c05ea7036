"""One short summary of the reviews of every product in a catalogue."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from revsum import spark
    from revsum.inference.summarizer import Summarizer
    from revsum.publishing.reading import load

__version__ = "0.4.0"
__all__ = ["Summarizer", "load", "spark"]

_HOMES = {"Summarizer": "revsum.inference.summarizer", "load": "revsum.publishing.reading"}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that nobody waits for Spark or pandas without needing them."""
    if name == "spark":
        return importlib.import_module("revsum.spark")
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'revsum' has no attribute '{name}'")
