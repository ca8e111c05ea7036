import torch
from hypothesis import example, given
from hypothesis import strategies as st

from revsum.engine import multipliers
from revsum.engine.kernels import LARGEST, RUN
from revsum.engine.quantized import quantize

KINDS = {
    "normal": torch.randn,
    "level": lambda *size: torch.ones(size),
    "signs": lambda *size: torch.randn(size).sign(),
    "spikes": lambda *size: torch.randn(size) ** 9,
}


def assert_exact(x, weight):
    for prepare, multiply in multipliers.available():
        sums = multiply(x, prepare(weight))
        assert (sums.dtype, sums.is_contiguous()) == (torch.int32, True)
        assert torch.equal(sums.long(), x.long() @ weight.long().T)


@given(rows=st.integers(1, 330), inputs=st.integers(2, 200), outputs=st.integers(2, 70), kind=st.sampled_from([*KINDS]))
@example(rows=70, inputs=4096, outputs=16, kind="signs")
def test_every_way_gives_the_exact_sums_even_of_rows_that_are_alike(rows, inputs, outputs, kind):
    torch.manual_seed(rows)
    x, weight = (quantize(KINDS[kind](count, inputs))[0] for count in (rows, outputs))
    assert_exact(x, torch.cat([weight, x[:3], -x[:3]]))


def test_every_way_gives_the_exact_sums_at_the_bounds():
    level, spiked = torch.full((RUN,), 32), torch.zeros(RUN)
    level[0], spiked[:4] = 31, LARGEST
    x = torch.stack([sign * run.repeat(128) for run in (level, spiked) for sign in (1, -1)]).to(torch.int8)
    assert_exact(x, x)
