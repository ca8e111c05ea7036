"""Trains an adapter by a recipe, and writes it to a folder or an S3 prefix."""

import tempfile
from pathlib import Path

from revsum.config import Config
from revsum.models.store import ADAPTER_FILES
from revsum.storage import Location, locate
from revsum.training import recipes


def train(data: Path, uri: str, config: Config) -> Location:
    output = locate(uri)
    with output.lock(), tempfile.TemporaryDirectory() as folder:
        output.check_writable()  # now, not after an hour of training
        recipes.train(config, data, Path(folder))
        for name in reversed(ADAPTER_FILES):
            (output / name).write(Path(folder, name).read_bytes())
    return output
