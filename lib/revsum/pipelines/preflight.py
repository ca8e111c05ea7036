"""Checks of a job's inputs that take a moment, before Spark takes seconds to start."""

import os
import re
from collections.abc import Sequence

from revsum.errors import ConfigError, InputError
from revsum.spark.readers import may_be_table
from revsum.storage import S3, Location, locate

_SMALL_BYTES = 2 << 20


def is_small(uris: Sequence[str]) -> bool:
    """Whether all are files of this machine, with some thousands of reviews in all."""
    paths = [str(locate(uri)) for uri in uris]
    return all(map(os.path.isfile, paths)) and sum(map(os.path.getsize, paths)) <= _SMALL_BYTES


def check_inputs(uris: Sequence[str], output: Location, base_model: str | None) -> None:
    for uri in uris:
        place = locate(uri)
        fixed = re.split(r"[*?\[{]", str(place))[0]  # what comes before a glob's first wildcard
        if isinstance(start := locate(fixed), S3):
            found = start.is_readable_prefix()
        else:
            found = os.path.exists(str(place)) or fixed != str(place) or may_be_table(uri)
        if not found:
            raise InputError(f"Cannot read {uri}: there is no such file or folder.")
        if f"{output}/".startswith(f"{str(place).rstrip('/')}/"):
            raise ConfigError(f"The output {output} is inside the input {uri}, so the next run would read it.")
    if base_model and isinstance(base := locate(base_model), S3):
        base.is_readable_prefix()
