"""Labels for alerts that point into the public review files, so that no review is copied."""

from pathlib import Path

import pandas as pd


def read_labelled(labels: Path, data: Path) -> list[tuple[str, str]]:
    """Each text with its `kind`. A label names a `file`, a `column`, a `row`, and a `start` and an `end` in that cell.

    Files that are not under `data` are left out.
    """
    found = []
    for (name, column), rows in pd.read_csv(labels).groupby(["file", "column"]):
        if (file := data / name).exists():
            texts = (pd.read_csv(file) if ".csv" in file.suffixes else pd.read_json(file, lines=True))[column]
            found += [(texts[label.row][label.start : label.end], label.kind) for label in rows.itertuples()]
    return found
