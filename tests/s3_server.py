"""A real S3 server on loopback: SeaweedFS where `weed` is on the PATH, else moto."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import boto3
import botocore.config
import botocore.exceptions

from tests.reviews import free_port

KEY, SECRET, BUCKET = "testing-key", "testing-secret-do-not-log", "reviews"
CHECKS_KEYS = bool(shutil.which("weed"))


@contextmanager
def server(folder):
    port = free_port()
    with _running(_seaweedfs(folder, port) if CHECKS_KEYS else _moto(port)):
        _wait(port, lambda s3: (_ensure_bucket(s3), s3.put_object(Bucket=BUCKET, Key="ready", Body=b"1" * 4096)))
        yield f"http://127.0.0.1:{port}"


@contextmanager
def moto_that_knows_no_keys():
    port = free_port()
    with _running(_moto(port), INITIAL_NO_AUTH_ACTION_COUNT="1"):
        _wait(port, lambda s3: s3.create_bucket(Bucket=BUCKET))
        yield f"http://127.0.0.1:{port}"


def _moto(port):
    return [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]


def _seaweedfs(folder, port):
    user = {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    ports = [
        f"-{name}={free_port()}"
        for part in ("master", "volume", "filer")
        for name in (f"{part}.port", f"{part}.port.grpc")
    ]
    return [
        *("weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", *ports),
        *("-master.volumeSizeLimitMB=64", "-volume.max=32", "-s3", f"-s3.config={folder / 'users.json'}"),
        *(f"-s3.port={port}", f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0", "-s3.ip.bind=127.0.0.1"),
    ]


@contextmanager
def _running(command, **environment):
    process = subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        yield
    finally:
        process.kill()
        process.wait()


def _ensure_bucket(s3):
    if not s3.list_buckets()["Buckets"]:
        s3.create_bucket(Bucket=BUCKET)


def _wait(port, request):
    once = botocore.config.Config(retries={"total_max_attempts": 1})
    s3 = boto3.client("s3", endpoint_url=f"http://127.0.0.1:{port}", config=once)
    for _ in range(600):
        try:
            return request(s3)
        except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            time.sleep(0.2)
    raise TimeoutError("The S3 server did not start.")
