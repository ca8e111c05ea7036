import torch
from hypothesis import example, given
from hypothesis import strategies as st

from revsum.engine import multipliers


@given(rows=st.integers(1, 330), inputs=st.integers(2, 70), outputs=st.integers(2, 70), extreme=st.booleans())
@example(rows=6, inputs=4096, outputs=16, extreme=True)
def test_every_way_gives_the_exact_sums(rows, inputs, outputs, extreme):
    torch.manual_seed(rows)
    x, weight = (torch.randint(125 if extreme else -127, 128, (n, inputs), dtype=torch.int8) for n in (rows, outputs))
    for prepare, multiply in multipliers.available():
        sums = multiply(x, prepare(weight))
        assert (sums.dtype, sums.is_contiguous()) == (torch.int32, True)
        assert torch.equal(sums.long(), x.long() @ weight.long().T)
