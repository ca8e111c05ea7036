"""A model on a device, with the precision and the batch size that suit it."""

import functools
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from revsum.config import Decoding, Engine
from revsum.engine import graphs
from revsum.engine.batching import Batcher, Item, Result
from revsum.engine.devices import choose_device, choose_precision, release_freed_memory
from revsum.engine.floating import Floating
from revsum.engine.search import Guide, Hypothesis, Repeat, Request, beam_search
from revsum.models.encoder_decoder import EncoderDecoder
from revsum.models.interfaces import NO_TOKEN, Arithmetic, Aside, Generator, Source, padded_rows
from revsum.models.shape import Shape
from revsum.models.weights import Weights
from revsum.opinions.input_format import Segment

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_CPU_CACHE_BYTES = 450_000_000  # keeps a worker under 2 GB
_PROMPT_COST = 400  # in tokens: a short source, and a row of logits


class Runner:
    def __init__(self, shape: Shape, weights: Weights, settings: Engine) -> None:
        self.ops, self.precision = arithmetic(shape, settings)
        self.device, self.model = self.ops.device, _model(shape, weights, self.ops)
        self._has_int8_cache = self.precision == "int8" and not shape.is_causal
        self.repeat: Repeat | None = None
        if self.device.type == "cuda" and not shape.is_causal:
            self.repeat = functools.partial(graphs.replay, self.device) if settings.graphs else graphs.eagerly
        release_freed_memory()
        self.batcher = Batcher(settings.batch_tokens or self._batch_tokens(shape))

    def share(self, work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]) -> list[Result]:
        """Runs `work`, which may call `generate`, on parts of the items at once, where that is quicker."""
        if not self._has_int8_cache:
            return work(items)
        from revsum.engine import teams

        self.batcher.sharers = teams.teams_for(len(items))
        return teams.share(work, items, self.batcher.sharers)

    def generate(
        self, requests: Sequence[Request], settings: Decoding, guide: Guide | None = None
    ) -> list[list[Hypothesis]]:
        def run(batch: list[int]) -> list[list[Hypothesis]]:
            return beam_search(self.model, [requests[index] for index in batch], settings, guide, self.repeat)

        # Beside int8 keys and values of the source, those of a written token take twice the room.
        written = settings.width * settings.max_tokens * (2 if self._has_int8_cache else 1)
        return self.batcher.map(run, [sum(map(len, request.source)) + written for request in requests])

    @torch.inference_mode()
    def loss(self, source: Source, targets: Sequence[Segment]) -> float:
        """The summed negative log-likelihood of the targets."""
        steps = self._forced([source], targets)
        return sum(
            cross_entropy(logits, tokens, ignore_index=NO_TOKEN, reduction="sum").item() for logits, tokens in steps
        )

    @torch.inference_mode()
    def next_logits(
        self,
        sources: Sequence[Source],
        prompts: Sequence[Segment],
        among: list[int],
        aside: Callable[[list[int]], Aside] | None = None,
    ) -> list[Tensor]:
        """For each source, the logits of some tokens to follow its prompt. `aside` takes a batch's indexes."""

        def run(batch: list[int]) -> list[Tensor]:
            targets = [[*prompts[index], NO_TOKEN] for index in batch]
            steps = self._forced([sources[index] for index in batch], targets, aside(batch) if aside else None)
            found = torch.stack([logits[:, among] for logits, _ in steps]).cpu()
            return [found[len(prompts[index]), row] for row, index in enumerate(batch)]

        return self.batcher.map(run, [_PROMPT_COST + len(prompt) for prompt in prompts])

    def _forced(
        self, sources: Sequence[Source], targets: Sequence[Segment], aside: Aside | None = None
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Each target is a beam that is forced along its tokens. Yields logits, and the tokens, if any are left."""
        labels = padded_rows(targets).T.to(self.device)
        width = len(targets) // len(sources)
        beams = self.model.prefill(sources, width, len(labels) + 1)
        beams.aside, tokens = aside, torch.full_like(labels[0], self.model.start)
        for expected in labels:
            yield self.model.step(beams, tokens).float(), expected
            beams.follow(torch.arange(width, device=self.device).expand(len(sources), -1))
            tokens = expected.clamp(min=0)

    def _batch_tokens(self, shape: Shape) -> int:
        values_per_token = 2 * shape.width * shape.decoder_layers
        if self._has_int8_cache:
            return _CPU_CACHE_BYTES // values_per_token
        spare = torch.cuda.mem_get_info(self.device)[0] // 3 if self.device.type == "cuda" else _CPU_CACHE_BYTES
        return max(1, spare // (values_per_token * self.ops.dtype.itemsize))


def _model(shape: Shape, weights: Weights, ops: Arithmetic) -> Generator:
    if not shape.is_causal:
        return EncoderDecoder(shape, weights, ops)
    from revsum.models.decoder_only import DecoderOnly  # serving a BART needs no transformers

    return DecoderOnly(shape, weights, ops)


def arithmetic(shape: Shape, settings: Engine) -> tuple[Arithmetic, str]:
    """And the name of its precision."""
    if settings.threads:
        torch.set_num_threads(settings.threads)
    device = choose_device(settings.device)
    if (precision := choose_precision(settings.precision, device)) != "int8":
        return Floating(shape, device, _DTYPES[precision]), precision
    from revsum.engine.quantized import Quantized  # a GPU worker need not import numba

    return Quantized(shape), precision
