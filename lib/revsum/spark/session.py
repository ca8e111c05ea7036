"""A Spark session for a job: started from pip's pyspark, or joined under spark-submit or on a platform."""

import os
import re
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from revsum.config import Spark
from revsum.errors import ConfigError
from revsum.spark import s3a

_SQL = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.legacy.parquet.nanosAsLong": "true",  # pandas writes nanoseconds, which Spark otherwise refuses
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",  # an id such as 0812995414 is text
    "spark.sql.csv.parser.columnPruning.enabled": "false",  # or a row's field count goes unchecked
    "spark.sql.constraintPropagation.enabled": "false",  # each inferred filter would parse the JSON again
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "2048",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
}
_FOR_A_SMALL_JOB = {  # which is over before compiled code would pay
    "spark.driver.defaultJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=400m",
    "spark.sql.codegen.wholeStage": "false",
}
_GPU_REQUEST = re.compile(r"spark\.\w+\.resource\.gpu\.")


def is_local(master: str | None) -> bool:
    return bool(re.fullmatch(r"local(\[.*\])?", master or ""))


def jvm(spark: SparkSession) -> Any:
    return spark._jvm


@contextmanager
def session(settings: Spark, uses_s3: bool, is_small: bool = False) -> Iterator[SparkSession]:
    """A session of the job's own, so that its SQL settings leak nowhere. Stops Spark only if it started it."""
    given = {key: str(value).lower() if isinstance(value, bool) else value for key, value in settings.conf.items()}
    if is_small and not (SparkContext._gateway or _is_submitted() or settings.master):
        given = _FOR_A_SMALL_JOB | given
    running = SparkContext._active_spark_context
    context = running or _start(settings, given, uses_s3)
    try:
        spark = SparkSession.builder.getOrCreate().newSession()
        for key, value in (_SQL | given).items():
            if spark.conf.isModifiable(key):
                spark.conf.set(key, value)
        if uses_s3:
            s3a.connect(spark)
        yield spark
    finally:
        if not running:
            with suppress(Py4JError, OSError), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the JVM may be dead already
                context.stop()


def _is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def _start(settings: Spark, given: dict[str, str], uses_s3: bool) -> SparkContext:
    if not _is_submitted():
        _launch(settings, given, uses_s3)
    SparkContext._ensure_initialized()
    conf = SparkConf().setAll(list(given.items()))
    conf.setIfMissing("spark.app.name", "revsum").setIfMissing("spark.log.level", "ERROR")
    conf.setIfMissing("spark.ui.showConsoleProgress", "false")
    conf.setIfMissing("spark.python.sql.dataFrameDebugging.enabled", "false")  # it walks the stack for every column
    master = settings.master or conf.get("spark.master") or "local[*]"
    if master == "local[*]":
        master = "local[*,2]"  # a second try for a task whose worker died
    if master.startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        conf.setIfMissing("spark.driver.bindAddress", "127.0.0.1").setIfMissing("spark.driver.host", "127.0.0.1")
        conf.setIfMissing("spark.ui.enabled", "false")
    if is_local(master):
        conf.setIfMissing("spark.sql.shuffle.partitions", str(max(16, 4 * (os.cpu_count() or 1))))
        for key in filter(_GPU_REQUEST.match, dict(conf.getAll())):  # a local master would wait for them for ever
            conf._jconf.remove(key)  # type: ignore[union-attr]
            SparkContext._jvm.System.clearProperty(key)  # type: ignore[union-attr]
    try:
        return SparkContext(conf=conf.setMaster(master))
    except Py4JError as error:
        cause = getattr(error, "java_exception", None)
        raise ConfigError(
            f"Spark did not start: {str(cause.getMessage() if cause else error).splitlines()[0]}"
        ) from None


def _launch(settings: Spark, given: dict[str, str], uses_s3: bool) -> None:
    """Starts the JVM, with its output in a file instead of on the terminal."""
    if SparkContext._gateway:
        return
    if not shutil.which(os.path.join(os.environ["JAVA_HOME"], "bin/java") if os.environ.get("JAVA_HOME") else "java"):
        raise ConfigError("Spark needs Java 17, and there is none: install it, or point JAVA_HOME to it.")
    options = {"spark.driver.memory": settings.driver_memory, "spark.ui.showConsoleProgress": "false", **given}
    if settings.master:
        options["spark.master"] = settings.master
    if settings.jars:
        options["spark.jars"] = ",".join(settings.jars)
    elif uses_s3:
        options |= s3a.download_options(options)
    if options.get("spark.master", "local").startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    with open(settings.log, "a+b") if settings.log else tempfile.TemporaryFile() as log:
        try:
            with _output_to(log.fileno()):
                SparkContext._ensure_initialized(conf=SparkConf(loadDefaults=False).setAll(list(options.items())))
        except RuntimeError:
            log.seek(0)
            raise ConfigError(_why_no_jvm(log.read().decode(errors="replace"))) from None


def _why_no_jvm(log: str) -> str:
    if "unresolved dependency" in log or "download failed" in log:
        return "Cannot fetch Spark's S3 connector from Maven Central; to use local jars, add --set spark.jars=[A,B]."
    errors = re.findall(r"(?m)^(?:Exception|Error).*", log) or log.splitlines()[-1:]
    return f"Spark, which needs Java 17, did not start: {' '.join(errors[-1:])}"


@contextmanager
def _output_to(descriptor: int) -> Iterator[None]:
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        for stream in saved:
            os.dup2(descriptor, stream)
        yield
    finally:
        for stream, original in saved.items():
            os.dup2(original, stream)
            os.close(original)
