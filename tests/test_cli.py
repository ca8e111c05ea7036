import os
import shutil
import subprocess
import sys

import pytest

from tests.reviews import ROOT, SAMPLE, flags, summarize


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "revsum", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "summarize" in done.stdout
    assert "argparse" in imported
    assert not imported & {"torch", "pyspark", "pandas", "pydantic"}


@pytest.mark.parametrize(
    ("source", "more", "code", "cause"),
    [
        ("/no/such/reviews.csv", [], 3, "/no/such/reviews.csv"),
        (SAMPLE, ["decoding.beems=2"], 2, "decoding.beams"),
        (SAMPLE, ["--model", "fsat"], 5, "fast, best, lexrank"),
        (SAMPLE, ["--since", "yesterday"], 2, "input.since"),
        ("gs://bucket/reviews", [], 2, "s3://"),
    ],
)
def test_a_mistake_gets_one_sentence_and_writes_nothing(tmp_path, source, more, code, cause):
    result = summarize(source, tmp_path / "out", *more)
    assert (result.code, result.error.count("\n")) == (code, 1)
    assert cause in result.error
    assert not (tmp_path / "out").exists()


def test_an_output_inside_the_input_is_refused(tmp_path):
    assert "inside the input" in summarize(tmp_path, tmp_path / "out").error


def test_a_missing_java_is_said_plainly(tmp_path):
    environment = os.environ | {"JAVA_HOME": str(tmp_path)}
    job = [sys.executable, "-m", "revsum", "summarize", *flags(SAMPLE, tmp_path / "out")]
    for command in (job, [shutil.which("make"), "-C", ROOT, "run"]):
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode
        assert "Java 17" in done.stderr
        assert "Traceback" not in done.stderr
