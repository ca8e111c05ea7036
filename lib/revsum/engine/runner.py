"""A model on a device, with the precision and the batch size that suit it."""

from collections.abc import Sequence

import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from revsum.config import Decoding, Engine
from revsum.engine.batching import Batcher
from revsum.engine.devices import choose_device, choose_precision, release_freed_memory
from revsum.engine.floating import Floating
from revsum.engine.search import Guide, Hypothesis, Request, beam_search
from revsum.models.encoder_decoder import EncoderDecoder
from revsum.models.interfaces import Arithmetic, Source
from revsum.models.weights import Shape, Weights
from revsum.opinions.input_format import Segment

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_CPU_CACHE_BYTES = 450_000_000  # keeps a worker under 2 GB


class Runner:
    def __init__(self, shape: Shape, weights: Weights, settings: Engine) -> None:
        if settings.threads:
            torch.set_num_threads(settings.threads)
        self.device = choose_device(settings.device)
        self.precision = choose_precision(settings.precision, self.device)
        self.model = EncoderDecoder(shape, weights, self._arithmetic(shape))
        release_freed_memory()
        self.batcher = Batcher(settings.batch_tokens or self._batch_tokens(shape))

    def generate(
        self, requests: Sequence[Request], settings: Decoding, guide: Guide | None = None
    ) -> list[list[Hypothesis]]:
        def run(batch: list[int]) -> list[list[Hypothesis]]:
            return beam_search(self.model, [requests[index] for index in batch], settings, guide)

        # Beside int8 keys and values of the source, those of a written token take twice the room.
        written = settings.beams * settings.max_tokens * (2 if self.precision == "int8" else 1)
        return self.batcher.map(run, [sum(map(len, request.source)) + written for request in requests])

    @torch.inference_mode()
    def loss(self, source: Source, targets: Sequence[Segment]) -> float:
        """The summed negative log-likelihood of the targets. Each is a beam that is forced along its tokens."""
        labels = pad_sequence([torch.tensor(target) for target in targets], padding_value=-1).to(self.device)
        beams = self.model.prefill([source], len(targets), len(labels) + 1)
        tokens, total = torch.full_like(labels[0], self.model.start), 0.0
        for expected in labels:
            logits = self.model.step(beams, tokens).float()
            total += cross_entropy(logits, expected, ignore_index=-1, reduction="sum").item()
            beams.follow(torch.arange(len(targets), device=self.device)[None], None)
            tokens = expected.clamp(min=0)
        return total

    def _arithmetic(self, shape: Shape) -> Arithmetic:
        if self.precision != "int8":
            return Floating(shape, self.device, _DTYPES[self.precision])
        from revsum.engine.quantized import Quantized  # a GPU worker need not import numba

        return Quantized(shape)

    def _batch_tokens(self, shape: Shape) -> int:
        values_per_token = 2 * shape.width * shape.decoder_layers
        if self.precision == "int8":
            return _CPU_CACHE_BYTES // values_per_token
        spare = torch.cuda.mem_get_info(self.device)[0] // 3 if self.device.type == "cuda" else _CPU_CACHE_BYTES
        return max(1, spare // (values_per_token * _DTYPES[self.precision].itemsize))
