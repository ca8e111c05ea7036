import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from revsum.engine.batching import Batcher
from revsum.engine.devices import device_of_task
from revsum.errors import ConfigError


@given(st.lists(st.integers(1, 150), max_size=50))
def test_batches_keep_to_their_tokens_and_results_to_their_order(costs):
    def run(batch):
        assert len(batch) == 1 or sum(costs[index] for index in batch) <= 100
        return batch

    assert Batcher(100).map(run, costs) == list(range(len(costs)))


def test_running_out_of_memory_halves_the_batch_and_goes_on():
    sizes = []

    def run(batch):
        sizes.append(len(batch))
        if len(batch) > 5:
            raise torch.OutOfMemoryError
        return batch

    assert Batcher(160).map(run, [10] * 16) == list(range(16))
    assert sizes == [16, 8, 4, 4, 4, 4]


def test_a_task_takes_the_gpu_it_was_given_and_no_other(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert [device_of_task(name, "3") for name in ("auto", "cuda", "cpu")] == ["cuda:3", "cuda:3", "cpu"]
    assert device_of_task("auto", None) == "cpu"
    with pytest.raises(ConfigError, match="no GPU"):
        device_of_task("cuda", None)
