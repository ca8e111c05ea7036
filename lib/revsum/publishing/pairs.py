"""A folder of leave-one-out pairs: Parquet files, and the aspect lexicon, which is written last."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from revsum.errors import ConfigError, InputError
from revsum.storage import Location

TRAIN, VALIDATION = "train", "validation"
LEXICON, _CLAIM = "_aspects.txt", "_revsum_pairs"
_OURS = rf"\.?part-[^/]*|\.?_SUCCESS.*|_temporary/.*|{LEXICON}"


@dataclass(frozen=True)
class PairFolder:
    root: Location

    def check_replaceable(self) -> None:
        files = self.root.files()
        if files and _CLAIM not in files:
            raise ConfigError(f"{self.root} holds files that are not revsum's pairs; give --output an empty folder.")

    def clear(self) -> None:
        (self.root / _CLAIM).write(b"")
        self.root.delete([LEXICON, *(name for name in self.root.files() if re.fullmatch(_OURS, name))])

    def finish(self, aspects: Sequence[str]) -> None:
        (self.root / LEXICON).write("".join(f"{aspect}\n" for aspect in aspects).encode())

    def aspects(self) -> list[str]:
        content = (self.root / LEXICON).read()
        if content is None:
            raise InputError(f"{self.root} is not the finished output of revsum pairs: it has no {LEXICON}.")
        return [line.strip() for line in content.decode("utf-8-sig").splitlines() if line.strip()]

    def rows(self, split: str) -> Iterator[dict[str, Any]]:
        """Holds one compressed file in memory at a time."""
        import pyarrow.compute as pc
        import pyarrow.parquet as pq

        for name in self.root.files():
            if re.fullmatch(r"part-[^/]*\.parquet", name):
                for batch in pq.ParquetFile(io.BytesIO((self.root / name).read() or b"")).iter_batches(512):
                    yield from batch.filter(pc.equal(batch["split"], split)).to_pylist()
