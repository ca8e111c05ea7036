import signal
import subprocess
import sys
import time

import psutil
import pytest

from revsum import Summarizer
from tests.reviews import catalogue, flags, manifest, night, save, summarize, table

pytestmark = pytest.mark.usefixtures("spark")
RAW = "decoding.prose_rules=false"


def wait_for(condition, process):
    while not (found := condition()):
        assert process.poll() is None
        time.sleep(0.02)
    return found


def test_a_run_outlives_a_worker_and_resumes_after_its_driver_is_killed(tmp_path):
    out, rows = tmp_path / "out", catalogue(14)
    night(save(tmp_path / "old.jsonl", rows[:8]), out)
    before, source = table(out), save(tmp_path / "new.jsonl", rows)
    driver = subprocess.Popen(
        [sys.executable, "-m", "revsum", "summarize", *flags(source, out, "checkpoint.products=2")]
    )

    def parts():
        return len(list(out.glob("_work/*/*/part-*/_done")))

    wait_for(parts, driver)
    family = psutil.Process(driver.pid).children(recursive=True)
    workers = [child for child in family if "pyspark.daemon" in child.parent().cmdline()]
    workers[0].kill()
    wait_for(lambda: parts() >= 3, driver)
    driver.kill()
    assert driver.wait() == -signal.SIGKILL
    assert table(out) == before

    committed, counts = parts(), night(source, out)
    assert (counts["carried"], counts["resumed"], counts["generated"]) == (2, 2 * committed, 12 - 2 * committed)
    summaries = Summarizer.load("lexrank").summarize(rows[start : start + 4] for start in range(0, 56, 4))
    assert [row["summary"] for row in table(out).values()] == [summary.text for summary in summaries]


def with_long_reviews(products):
    return catalogue(8) + [{"product_id": f"p{n:02}", "text": "the lid " * 200} for n in range(products)]


def test_a_failed_product_gets_its_status_and_is_retried(tmp_path, tiny, fragile_base):
    source, out = save(tmp_path / "r.jsonl", with_long_reviews(1)), tmp_path / "out"
    counts = night(source, out, RAW, f"model.base={fragile_base}", model=tiny)
    assert (counts["generated"], counts["failed"]) == (7, 1)
    assert (table(out)["p00"]["status"], table(out)["p00"]["summary"]) == ("failed", None)

    counts = night(source, out, RAW, model=tiny)
    assert (counts["generated"], counts["carried"], counts["failed"]) == (1, 7, 0)

    assert night(source, out, RAW, "model.base=/gone", model=tiny)["carried"] == 8
    assert manifest(out)["workers"] == []


def test_many_failed_products_fail_the_run(tmp_path, tiny, fragile_base):
    source = save(tmp_path / "r.jsonl", with_long_reviews(5))
    result = summarize(source, tmp_path / "out", RAW, f"model.base={fragile_base}", model=tiny)
    assert result.code == 5
    assert "failed on 5 of 8" in result.error
    assert not (tmp_path / "out/latest.json").exists()


def test_a_model_that_cannot_load_on_a_worker_gets_one_sentence(tmp_path, tiny):
    result = summarize(save(tmp_path / "r.jsonl", catalogue(1)), tmp_path / "out", "engine.device=cuda:99", model=tiny)
    assert result.code == 2
    assert result.error.splitlines()[-1].startswith("revsum: The device cuda:99 was asked for")
