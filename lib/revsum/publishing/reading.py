"""The latest summaries, for pandas."""

import os

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from revsum.publishing.output import Output
from revsum.storage import locate


def load(uri: str | os.PathLike[str], columns: list[str] | None = None) -> pd.DataFrame:
    """The latest snapshot under `uri`, a folder or an S3 prefix, in the order of `product_id`."""
    wanted = columns and list(dict.fromkeys(["product_id", *columns]))
    files = Output.open(locate(uri)).tables()
    table = pa.concat_tables([pq.read_table(pa.BufferReader(file.read()), columns=wanted) for file in files])
    return table.to_pandas().sort_values("product_id", ignore_index=True)
