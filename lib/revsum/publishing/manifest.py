"""The record of a run: for the manifest, and for the terminal."""

import platform
import re
import textwrap
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from revsum import __version__
from revsum.config import Config
from revsum.storage import Location

_SECRET = re.compile(r"secret|password|passwd|token|credential|key|auth|://[^/]*@", re.IGNORECASE)


class Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.monotonic()

    def lap(self, name: str) -> None:
        started, self._last = self._last, time.monotonic()
        self.laps[name] = round(self._last - started, 2)


def manifest(config: Config, spark_version: str, details: Mapping[str, Any]) -> dict[str, Any]:
    settings = config.model_dump(mode="json", exclude={"pairs", "references", "report", "train"})
    spark = settings["spark"]
    spark["conf"] = {key: "***" if _SECRET.search(f"{key} {value}") else value for key, value in spark["conf"].items()}
    spark["jars"] = ["***" if _SECRET.search(jar) else jar for jar in spark["jars"]]
    versions = {"revsum": __version__, "python": platform.python_version(), "spark": spark_version}
    for package in ("torch", "numba", "tokenizers"):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return {**details, "config": settings, "versions": versions}


@dataclass(frozen=True)
class Outcome:
    snapshot: Location | None
    """None for a dry run."""
    counts: Mapping[str, Any]
    samples: Sequence[tuple[str, str]] = ()

    def __str__(self) -> str:
        counts = self.counts
        if not self.snapshot:
            return f"{counts['would_summarise']:,} of {counts['products']:,} products would be summarised."
        products = {name: counts[name] for name in ("generated", "carried", "resumed")}
        products |= {name: counts[name] for name in ("too_few_reviews", "not_english", "failed") if counts[name]}
        rows = {"used": counts["rows_used"]} | {reason: count for reason, count in counts["dropped"].items() if count}
        lines = [
            f"Published {self.snapshot}",
            f"{counts['products']:,} products: {_listed(products)}",
            f"{counts['rows_read']:,} rows: {_listed(rows)}",
        ]
        if counts["with_alerts"]:
            lines.append(f"Products with alerts: {counts['with_alerts']:,}")
        if counts["rows_rejected"]:
            lines.append(f"The unreadable rows are in {self.snapshot / 'rejected'}")
        for name, summary in self.samples:
            lines += ["", _printable(name), textwrap.indent(textwrap.fill(_printable(summary), 100), "  ")]
        return "\n".join(lines)


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _printable(text: str) -> str:
    """An id or a name from the input must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
