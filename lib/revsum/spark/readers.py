"""Files, tables and DataFrames of any layout, as frames whose columns have revsum's names."""

import ast
import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from revsum.errors import InputError
from revsum.spark.delimited import Dialect, sniff
from revsum.spark.failures import explained
from revsum.spark.files import File, Files
from revsum.spark.layouts import Layout

_log = logging.getLogger("revsum")
_SLOW_BYTES = 1 << 30
_FILE_ENDINGS = r"csv|tsv|txt|json|jsonl|ndjson|parquet|gz|bz2|zst|zip|xlsx"


@dataclass(frozen=True)
class _JsonLines:
    keys: tuple[str, ...]


@dataclass(frozen=True)
class _Parquet:
    schema: str


_Format = Dialect | _JsonLines | _Parquet


def may_be_table(uri: str) -> bool:
    return bool(re.fullmatch(r"\w+(\.\w+){0,2}", uri)) and not re.search(rf"\.({_FILE_ENDINGS})$", uri, re.IGNORECASE)


def read(spark: SparkSession, uris: Sequence[str], layout: Layout) -> list[DataFrame]:
    """A frame for each kind of file, in the form that `standardize` gives."""
    files, frames = Files(spark), []
    found: dict[str, File] = {}
    for uri in dict.fromkeys(uris):
        if (listed := files.under(uri)) is not None:
            found |= {file.uri: file for file in listed}
        elif may_be_table(uri) and spark.catalog.tableExists(uri):
            frames.append(standardize(spark.table(uri), layout, uri))
        else:
            raise InputError(f"Cannot read {uri}: there is no such file or table.")
    groups = defaultdict(list)
    with ThreadPoolExecutor(min(16, len(found) // 8 + 1)) as pool:
        for file, kind in zip(
            found.values(), pool.map(lambda f: _format(files, f, layout), found.values()), strict=True
        ):
            groups[kind, file.root].append(file)
    for (kind, root), group in groups.items():
        with explained(InputError, f"Cannot read {group[0]}"):
            partitioned = root and "=" in group[0].uri.removeprefix(root).rpartition("/")[0]
            frames.append(
                _read(spark.read.option("basePath", root) if partitioned else spark.read, kind, group, layout)
            )
    nothing = spark.range(0).select(*(F.lit("").alias(name) for name in layout.required))
    return frames or [standardize(nothing, replace(layout, given={}), "")]


def standardize(frame: DataFrame, layout: Layout, origin: object) -> DataFrame:
    """The layout's fields that are there, and `file`, `row` (as text), `row_hash` and `malformed`."""
    names = frame.columns
    frame = frame.toDF(*(f"_{index}" for index in range(len(names))))
    cells = [F.col(name) for name in frame.columns]
    hashable = [F.to_json(name) if "map<" in kind else F.col(name) for name, kind in frame.dtypes if kind != "void"]
    row = F.to_json(F.struct(*(cell.alias(name) for cell, name in zip(cells, names, strict=True))))
    fields = {name: cells[index] for name, index in layout.columns(names, origin).items()}
    return _select(frame, fields, row, F.xxhash64(*hashable), F.lit(False))


def _select(frame: DataFrame, fields: dict[str, Column], row: Column, row_hash: Column, malformed: Column) -> DataFrame:
    extras = {"file": F.input_file_name(), "row": row, "row_hash": row_hash, "malformed": malformed}
    return frame.select(*(column.alias(name) for name, column in (fields | extras).items()))


def _format(files: Files, file: File, layout: Layout) -> _Format:
    head = files.head(file)
    if head is None:
        return _Parquet(files.parquet_schema(file))
    objects = list(_objects(head))
    if re.match(r"\s*\[\s*[{\]]", head) or (not objects and re.match(r"\s*\{", head)):
        raise InputError(f"Cannot read {file}: it is not JSON Lines, which has one whole object on each line.")
    if not head.strip():  # such as an empty part, once compressed
        return _JsonLines(())
    kind: _Format = sniff(head, layout)
    if objects and isinstance(kind, Dialect) and (head.lstrip().startswith("{") or not layout.fits(kind.names)):
        keys = list(dict.fromkeys(str(key) for found in objects for key in found))
        kind = _JsonLines(tuple(keys[index] for index in layout.columns(keys, file).values()))
    one_task = file.uri.endswith(".gz") or (isinstance(kind, Dialect) and not kind.is_splittable)
    if one_task and file.size > _SLOW_BYTES:
        _log.warning("%s cannot be split, so one task reads it all; several files, or Parquet, are faster.", file)
    return kind


def _objects(head: str) -> Iterator[dict[object, object]]:
    for line in re.findall(r"(?m)^[ \t]*(\{.*\}),?\s*?$", head.replace("\r", "\n")):
        for parse in (json.loads, ast.literal_eval):  # Amazon's 2014 metadata is Python's repr, which Spark reads too
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                yield dict(parse(line))
                break


def _read(reader: DataFrameReader, kind: _Format, group: list[File], layout: Layout) -> DataFrame:
    paths = [file.pattern for file in group]
    if isinstance(kind, _Parquet):
        return standardize(reader.parquet(*paths), layout, group[0])
    if isinstance(kind, Dialect):
        rows, cells, row, malformed = kind.read(reader, paths)
        fields = {name: cells[index] for name, index in layout.columns(kind.names, group[0]).items()}
        return _select(rows, fields, row, F.xxhash64(*cells), malformed)
    # A key that the first lines lack may still come later.
    keys = {name: layout.given.get(name, name) for name in layout.aliases if layout.given.get(name) != "none"}
    if kind.keys:
        keys |= {name: kind.keys[index] for name, index in layout.columns(kind.keys, group[0]).items()}
    schema = StructType([StructField(key, StringType()) for key in [*dict.fromkeys(keys.values()), "_corrupt"]])
    options = {"columnNameOfCorruptRecord": "_corrupt", "allowUnquotedControlChars": "true"}
    lines = reader.text(paths).where(F.col("value").rlike(r"[^\s\ufeff]"))
    lines = lines.withColumn("json", F.from_json("value", schema, options))
    fields = {name: F.col("json")[key] for name, key in keys.items()}
    return _select(lines, fields, F.col("value"), F.xxhash64("value"), F.col("json")["_corrupt"].isNotNull())
