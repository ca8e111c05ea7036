"""What a CUDA graph needs of a step, checked on a CPU."""

import functools

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from revsum import Summarizer
from revsum.engine import graphs
from revsum.opinions.selection import Reading
from tests.engine.test_search import needs_gpu
from tests.reviews import sample_by_product

READS_BACK = {
    "item",
    "_local_scalar_dense",
    "is_nonzero",
    "nonzero",
    "masked_select",
    "repeat_interleave",
    "lift_fresh",
}


class Recording(TorchDispatchMode):
    """Like a graph, it keeps a step's operations with the tensors that they were given, and none of its Python."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name = operation.overloadpacket.__name__
        assert name not in READS_BACK
        if name.startswith("index") and isinstance(args[1], list):
            assert all(index is None or index.dtype != torch.bool for index in args[1])
        self.calls.append((operation, args, kwargs or {}, result := operation(*args, **(kwargs or {}))))
        return result

    def replay(self):
        fresh = {}
        for operation, *arguments, result in self.calls:
            args, kwargs = tree_map_only(torch.Tensor, lambda old: fresh.get(id(old), old), arguments)
            fresh.update(zip(map(id, tree_leaves(result)), tree_leaves(operation(*args, **kwargs)), strict=True))


def recorded(step, times):
    step()
    with Recording() as recording:
        step()
    for _ in range(times - 2):
        recording.replay()


def drafts(writer):
    products = [[review["text"] for review in own[: 2 + at]] for at, own in enumerate(sample_by_product().values())]
    return writer([Reading(texts, 0, ["price"] * (at % 2)) for at, texts in enumerate(products[:3])])


def test_one_recorded_step_replayed_gives_the_drafts_of_the_plain_loop():
    settings = {"engine.device": "cpu", "engine.precision": "fp32", "decoding.min_tokens": 8, "decoding.max_tokens": 32}
    writer = Summarizer.load("fast", settings | {"checks.evidence": False, "decoding.beams": 2}).writer
    expected = drafts(writer)
    writer.runner.repeat = recorded
    assert drafts(writer) == expected
    assert len({len(draft) for own in expected for draft in own}) > 3


@needs_gpu
@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_a_graph_gives_the_drafts_of_eager_steps(tiny, precision):
    writer = Summarizer.load(tiny, {"engine.device": "cuda", "engine.precision": precision}).writer
    assert isinstance(writer.runner.repeat, functools.partial)
    expected = drafts(writer)
    writer.runner.repeat = graphs.eagerly
    assert drafts(writer) == expected
