"""Spark's S3A connector: the jars that match this Spark, and settings that match boto3's."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import SparkSession

from revsum.errors import ConfigError
from revsum.storage import ON_EMR, s3_client

_CLOUD = "org.apache.spark.internal.io.cloud"
# spark-hadoop-cloud is wanted for two small classes, and would bring in every other cloud's connector.
_EXCLUDED = (
    "org.apache.hadoop:hadoop-client-runtime,org.apache.hadoop:hadoop-cloud-storage,org.apache.hadoop:hadoop-azure,"
    "org.apache.hadoop:hadoop-huaweicloud,com.google.cloud.bigdataoss:*,com.fasterxml.jackson.core:*,"
    "com.fasterxml.jackson.dataformat:*,com.squareup.okhttp3:*,com.squareup.okio:*,joda-time:*,"
    "org.apache.httpcomponents:*,org.eclipse.jetty:*"
)
# Hadoop's names for where a value comes from. Spark 3.5 sets the endpoint to Amazon's if the user gave none.
_DEFAULT_SOURCES = {"core-default.xml", "Set by Spark to default values"}
_AWS_CHAINS = (
    "software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider",
    "com.amazonaws.auth.DefaultAWSCredentialsProviderChain",
)


def packages(hadoop: str, scala: str, spark: str) -> str:
    return f"org.apache.hadoop:hadoop-aws:{hadoop},org.apache.spark:spark-hadoop-cloud_{scala}:{spark}"


def download_options(options: Mapping[str, str]) -> dict[str, str]:
    """What makes a JVM that is about to start fetch the connector, unless its Spark has one."""
    jars = Path(os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent, "jars")
    hadoop, core = (next(jars.glob(f"{name}*.jar"), None) for name in ("hadoop-client-api-", "spark-core_"))
    if ON_EMR or not (hadoop and core) or any(jars.glob("hadoop-aws-*.jar")):
        return {}
    scala, _, version = core.stem.removeprefix("spark-core_").partition("-")
    needed = {
        "spark.jars.packages": packages(hadoop.stem.removeprefix("hadoop-client-api-"), scala, version),
        "spark.jars.excludes": _EXCLUDED,
    }
    return {key: ",".join(filter(None, [options.get(key), value])) for key, value in needed.items()}


def connect(spark: SparkSession) -> None:
    if ON_EMR or "DATABRICKS_RUNTIME_VERSION" in os.environ:
        return
    jvm: Any = spark._jvm
    hadoop = spark.sparkContext._jsc.hadoopConfiguration()

    def has(name: str) -> bool:
        return bool(jvm.org.apache.spark.util.Utils.classIsLoadable(name))

    if not has("org.apache.hadoop.fs.s3a.S3AFileSystem"):
        scala = jvm.scala.util.Properties.versionNumberString().rpartition(".")[0]
        wanted = packages(jvm.org.apache.hadoop.util.VersionInfo.getVersion(), scala, spark.version)
        raise ConfigError(f"This Spark has no S3 connector; give spark-submit the flag --packages {wanted}")
    for key, value in _like_boto3(next(filter(has, _AWS_CHAINS), None)).items():
        if hadoop.get(key) is None or set(hadoop.getPropertySources(key) or ["the user"]) <= _DEFAULT_SOURCES:
            hadoop.set(key, value)
    if has(f"{_CLOUD}.PathOutputCommitProtocol"):
        # The magic committer completes multipart uploads in place, where the classic one renames, which copies.
        spark.conf.set("spark.sql.sources.commitProtocolClass", f"{_CLOUD}.PathOutputCommitProtocol")
        spark.conf.set("spark.sql.parquet.output.committer.class", f"{_CLOUD}.BindingParquetOutputCommitter")
        spark.conf.set("fs.s3a.committer.name", "magic")


def _like_boto3(aws_chain: str | None) -> dict[str, str]:
    """No secret is among these: each process finds its credentials by itself."""
    found = s3_client().meta
    providers = [f"org.apache.hadoop.fs.s3a.{kind}AWSCredentialsProvider" for kind in ("Temporary", "Simple")]
    settings = {
        "fs.s3a.aws.credentials.provider": ",".join(filter(None, [*providers, aws_chain])),
        "fs.s3a.committer.magic.enabled": "true",
        "fs.s3a.directory.marker.retention": "keep",  # deleting markers would need rights above the output's prefix
    }
    if ".amazonaws.com" not in found.endpoint_url or os.environ.get("AWS_ENDPOINT_URL"):
        settings |= {"fs.s3a.endpoint": found.endpoint_url, "fs.s3a.path.style.access": "true"}
        settings["fs.s3a.endpoint.region"] = found.region_name.replace("aws-global", "us-east-1")
    return settings
