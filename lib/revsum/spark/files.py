"""The files behind a URI, and a look at the start of each, through Hadoop, so as to see what Spark will."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pyspark.sql import SparkSession

from revsum.errors import InputError
from revsum.spark.failures import explained
from revsum.spark.session import jvm
from revsum.storage import locate

_HEAD_BYTES = 1 << 18
_NOT_DATA = re.compile(r"[._].*|(README|LICENSE).*|.*(\.md|_\$folder\$)", re.IGNORECASE)
_UNREADABLE = {
    b"PK\x03\x04": "it is a zip archive or a workbook; save it as CSV, or unpack it",
    b"\x1f\x8b": "it is compressed with gzip, so its name must end in .gz",
    b"\xfd7zXZ": "it is compressed with xz, which Spark cannot read",
    b"\xff\xfe": "it is UTF-16; save it as UTF-8",
    b"\xfe\xff": "it is UTF-16; save it as UTF-8",
}


@dataclass(frozen=True)
class File:
    uri: str
    size: int
    root: str | None
    """The folder that the user named, if any: folders below it such as `day=2026-01-01` are columns."""

    def __str__(self) -> str:
        return re.sub(r"^file:/*(?=/)", "", self.uri)

    @property
    def pattern(self) -> str:
        return literal(self.uri)


def literal(uri: str) -> str:
    """Spark takes every path for a glob."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", uri)


class Files:
    def __init__(self, spark: SparkSession) -> None:
        self._jvm = jvm(spark)
        self._conf = spark.sparkContext._jsc.hadoopConfiguration()
        self._path = self._jvm.org.apache.hadoop.fs.Path
        self._codecs = self._jvm.org.apache.hadoop.io.compress.CompressionCodecFactory(self._conf)

    def under(self, uri: str) -> list[File] | None:
        """What a file, a folder or a glob holds, less empty files and a folder's hidden ones; None if it is absent."""
        with explained(InputError, f"Cannot list {uri}"):
            path = self._path(locate(uri).spark_uri)
            system = path.getFileSystem(self._conf)
            if not system.exists(path):
                matches = system.globStatus(path)
                return list(self._walk(system, matches, None)) if matches else None
            status = system.getFileStatus(path)
            if status.isDirectory():
                return list(self._walk(system, system.listStatus(path), status.getPath().toString()))
            if re.match(r"[._]", path.getName()):
                raise InputError(f"Cannot read {uri}: Spark skips a file whose name starts with . or _, so rename it.")
            return [File(status.getPath().toString(), status.getLen(), None)] if status.getLen() else []

    def head(self, file: File) -> str | None:
        """The first lines of a text file; None for Parquet."""
        with explained(InputError, f"Cannot read {file}"):
            path = self._path(file.uri)
            stream = path.getFileSystem(self._conf).open(path)
            try:
                if codec := self._codecs.getCodec(path):
                    # The buffer keeps reads of no bytes from Hadoop 3.3, whose bzip2 takes one for the end.
                    stream = self._jvm.java.io.BufferedInputStream(codec.createInputStream(stream))
                start = bytes(stream.readNBytes(4))
                if start == b"PAR1":
                    return None
                content = start + bytes(stream.readNBytes(_HEAD_BYTES - len(start)))
            finally:
                stream.close()
        for mark, cause in _UNREADABLE.items():
            if content.startswith(mark):
                raise InputError(f"Cannot read {file}: {cause}.")
        try:
            text = codecs.getincrementaldecoder("utf-8-sig")().decode(content)
        except UnicodeDecodeError:
            raise InputError(f"Cannot read {file}: it is not UTF-8 text; save it as UTF-8.") from None
        if "\0" in text[:64]:
            raise InputError(f"Cannot read {file}: it is neither UTF-8 text nor Parquet.")
        return text[: text.rfind("\n") + 1 or None] if len(content) == _HEAD_BYTES else text

    def parquet_schema(self, file: File) -> str:
        with explained(InputError, f"Cannot read {file}"):
            parquet = self._jvm.org.apache.parquet.hadoop
            reader = parquet.ParquetFileReader.open(
                parquet.util.HadoopInputFile.fromPath(self._path(file.uri), self._conf)
            )
            try:
                return str(reader.getFileMetaData().getSchema().toString())
            finally:
                reader.close()

    def _walk(self, system: Any, statuses: Any, root: str | None) -> Iterator[File]:
        for status in statuses:
            path = status.getPath()
            name = path.getName()
            if name in ("_delta_log", ".hoodie"):
                raise InputError(f"{path.getParent().toString()} holds a table's old files too; give the table's name.")
            if _NOT_DATA.fullmatch(name):
                continue
            if status.isDirectory():
                yield from self._walk(system, system.listStatus(path), root)
            elif size := status.getLen():
                yield File(path.toString(), size, root)
