"""The job under spark-submit, in processes of its own."""

import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pyspark
import pytest

from tests.reviews import CHECKED, ROOT, SAMPLE, flags, made_up, manifest, sample, save, table

SPARK_HOME = Path(pyspark.__file__).parent
CLUSTER = ROOT / "conf/cluster"


def submit(options, job_flags, cwd=ROOT, **environment):
    environment = os.environ | {"SPARK_HOME": str(SPARK_HOME), "PYSPARK_PYTHON": sys.executable} | environment
    command = [SPARK_HOME / "bin/spark-submit", *options, ROOT / "jobs/summarize.py", *job_flags]
    return subprocess.run(
        command, env=environment, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600
    )


def conf(**settings):
    return [part for key, value in settings.items() for part in ("--conf", f"spark.{key.replace('_', '.')}={value}")]


@pytest.fixture(scope="module")
def packaged(tmp_path_factory):
    """A copy of the project after `make package`, less the libraries, which this Python has already."""
    folder = tmp_path_factory.mktemp("checkout")
    files = ["lib", "Makefile", "pyproject.toml", "setup.py", "README.md", "LICENSE"]
    subprocess.run(["cp", "-r", *files, folder], cwd=ROOT, check=True)
    subprocess.run(["make", "-C", folder, "package", f"VENV={sys.prefix}", "PACKAGE_FLAGS=--no-deps"], check=True)
    return folder


def test_the_archive_holds_the_adapter_and_no_link_to_this_machine(packaged):
    with tarfile.open(packaged / "dist/environment.tar.gz") as archive:
        assert "revsum/adapters/fast/adapter_model.safetensors" in archive.getnames()
        assert not [member for member in archive if member.issym() or member.name.startswith("bin")]


def test_a_cluster_loads_the_shipped_model_once_a_worker_on_the_gpu_it_was_given(packaged, fast, tmp_path):
    (smi := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 3\necho 5\n")
    smi.chmod(0o755)
    (tmp_path / "gpu.conf").write_text((CLUSTER / "standalone.conf").read_text() + (CLUSTER / "gpu.conf").read_text())
    script = CLUSTER / "find-gpus.sh"
    options = [
        *("--master", "local-cluster[2,1,1024]", "--properties-file", tmp_path / "gpu.conf"),
        *conf(executor_cores=1, executor_memory="1g", sql_shuffle_partitions=2),
        *conf(worker_resource_gpu_discoveryScript=script, executor_resource_gpu_discoveryScript=script),
        *("--conf", f"spark.executorEnv.HF_HOME={tmp_path / 'empty'}", "--conf", "spark.executorEnv.HF_HUB_OFFLINE=1"),
    ]
    hundred = [review | {"product_id": "hundred"} for review in sample()[:100]]
    source = save(tmp_path / "r.jsonl", hundred + [row for name in "abcde" for row in made_up(name)])
    job = flags(source, tmp_path / "out", "checkpoint.products=2", "engine.device=cpu", *CHECKED, model="fast")
    done = submit(options, job, cwd=packaged, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert done.returncode == 0, done.stdout

    record = manifest(tmp_path / "out")
    assert (record["counts"]["generated"], record["counts"]["parts"]) == (6, 3)
    assert [(worker["gpu_given"] in ("3", "5"), worker["threads"]) for worker in record["workers"]] == [(True, 1)] * 2
    assert len({worker["process"] for worker in record["workers"]}) == 2
    assert table(tmp_path / "out")["hundred"]["summary"] == fast.summarize([hundred])[0].text


def test_a_missing_connector_gets_the_flag_to_add_and_a_local_master_ignores_gpu_requests(s3):
    options = ["--master", "local[2]", "--properties-file", CLUSTER / "gpu.conf"]
    done = submit(options, flags(SAMPLE, s3))
    assert done.returncode == 2, done.stdout
    hadoop = next((SPARK_HOME / "jars").glob("hadoop-client-api-*.jar")).stem.rpartition("-")[2]
    assert f"--packages org.apache.hadoop:hadoop-aws:{hadoop}," in done.stdout

    done = submit([*options, *re.search(r"--packages .*", done.stdout)[0].split()], flags(SAMPLE, s3))
    assert done.returncode == 0, done.stdout
    assert len(table(s3)) == 14
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in done.stdout
