import dataclasses

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from revsum.engine.floating import Floating
from revsum.engine.quantized import Quantized
from revsum.models.interfaces import Beams
from revsum.models.shape import Shape

CPU = torch.device("cpu")
LENGTHS = st.lists(st.integers(1, 150), min_size=1, max_size=4)
HEAD_WIDTHS = st.sampled_from([6, 16, 32, 64])


def both(head_width):
    shape = dataclasses.replace(Shape(*[1] * len(dataclasses.fields(Shape))), width=3 * head_width, heads=3)
    torch.manual_seed(head_width)
    return Quantized(shape), Floating(shape, CPU, torch.float32)


def error(found, expected):
    return ((found - expected).norm(dim=1) / expected.norm(dim=1)).max()


@given(lengths=LENGTHS, head_width=HEAD_WIDTHS)
def test_attention_within_segments_is_that_of_pytorch(lengths, head_width):
    ways, qkv = both(head_width), 2 * torch.randn(sum(lengths), 9 * head_width)
    assert error(*(ops.attend_segments(qkv, lengths) for ops in ways)) < 1e-4


@given(lengths=LENGTHS, head_width=HEAD_WIDTHS, beams=st.integers(1, 11), sharpness=st.sampled_from([0, 1, 2]))
@example(lengths=[256 * 128], head_width=16, beams=2, sharpness=0)
def test_attention_over_the_source_is_near_that_of_pytorch(lengths, head_width, beams, sharpness):
    ways, found = both(head_width), []
    kv, q = torch.randn(sum(lengths), 6 * head_width) + 1, sharpness * torch.randn(len(lengths) * beams, 3 * head_width)
    for ops in ways:
        ops.remember(memory := ops.new_memory(lengths), 0, lengths, kv)
        found.append(ops.attend_memory(q, memory, Beams.first(len(lengths), beams, 1, CPU, [], [])))
    assert error(*found) < 0.04


@pytest.mark.parametrize("width", [50, 384, 768, 1024])
def test_a_feed_forward_block_is_near_that_of_pytorch(width):
    ways, x = both(16), torch.randn(20, width) * torch.linspace(0.1, 20, 20)[:, None]
    layers = [
        (torch.randn(size) / size[1] ** 0.5, torch.randn(size[0])) for size in [(4 * width, width), (width, 4 * width)]
    ]
    assert error(*(ops.feed_forward(*(ops.linear(*layer) for layer in layers), x) for ops in ways)) < 0.05
