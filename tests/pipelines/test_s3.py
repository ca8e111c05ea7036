import json
from contextlib import nullcontext

import pytest

from revsum.publishing.draft import Draft
from revsum.publishing.output import Output
from revsum.spark import snapshots
from revsum.storage import locate
from tests import s3_server
from tests.reviews import SAMPLE, catalogue, free_port, json_lines, manifest, night, summarize, table


def test_two_nights_on_s3_copy_no_table_and_leak_no_secret(spark, s3):
    (locate(s3) / "in/a b.jsonl").write(json_lines(catalogue(3)).encode())
    assert night(f"{s3}/in", f"{s3}/out")["generated"] == 3
    (locate(s3) / "in/more.jsonl").write(json_lines(catalogue(4)[12:]).encode())
    s3a, secret = s3.replace("s3:", "s3a:"), f"spark.conf.spark.hadoop.fs.s3a.secret.key={s3_server.SECRET}"
    counts = night(f"{s3a}/in/*.jsonl", f"{s3a}/out/", secret, "publish.keep=1")
    assert (counts["generated"], counts["carried"], len(table(f"{s3}/out"))) == (1, 3, 4)

    out = locate(s3) / "out"
    commit = json.loads((Output.open(out).snapshot() / "summaries/_SUCCESS").read())
    assert commit["committer"] == "magic"
    assert not commit["metrics"].get("files_copied")
    run = manifest(str(out))["run_id"]
    assert [name for name in out.files() if run not in name] == ["_symlink_format_manifest/manifest", "latest.json"]
    assert not any(s3_server.SECRET.encode() in (out / name).read() for name in out.files())


def test_a_run_that_is_overtaken_says_so_and_leaves_nothing(spark, s3, monkeypatch):
    write, rival = snapshots.write, Draft(Output.open(locate(s3)))

    def overtaken(*arguments):
        rival.publish({}, 7)
        return write(*arguments)

    monkeypatch.setattr(snapshots, "write", overtaken)
    result = summarize(SAMPLE, s3)
    assert (result.code, "Another run published" in result.error) == (7, True)
    others = [name for name in locate(s3).files() if rival.run not in name]
    assert others == ["_symlink_format_manifest/manifest", "latest.json"]


@pytest.fixture
def no_spark(monkeypatch):
    monkeypatch.setattr("revsum.pipelines.summarize.session", lambda *_: pytest.fail("Spark was started"))


def sentence(result, code=4):
    assert (result.code, result.error.count("\n")) == (code, 1)
    return result.error


@pytest.mark.usefixtures("no_spark")
def test_a_missing_bucket_or_key_fails_before_spark_starts(s3, tmp_path):
    assert "bucket does not exist" in sentence(summarize("s3://absent/reviews", tmp_path))
    assert "bucket does not exist" in sentence(summarize(SAMPLE, "s3://absent/out"))
    assert "bucket does not exist" in sentence(summarize(SAMPLE, tmp_path, "model.base=s3://absent/bart"))
    assert "no such file" in sentence(summarize(f"{s3}/reviews.csv", tmp_path), code=3)


@pytest.mark.usefixtures("no_spark")
def test_a_denied_key_fails_before_spark_starts(s3, endpoint, monkeypatch):
    with nullcontext(endpoint) if s3_server.CHECKS_KEYS else s3_server.moto_that_knows_no_keys() as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
        error = sentence(summarize(SAMPLE, s3))
    assert "access is denied" in error
    assert "hunter2" not in error


@pytest.mark.usefixtures("no_spark")
def test_a_wrong_endpoint_fails_before_spark_starts(s3, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", url := f"http://127.0.0.1:{free_port()}")
    assert f"{url} does not answer" in sentence(summarize(SAMPLE, s3))
