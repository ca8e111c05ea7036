"""A causal language model behind the prefill-and-step interface.

transformers supplies the layers, so that one class serves its many families. The matrix products and the attention are
the engine's: a product's beams share one copy of its prompt, and no cache is reordered.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

from revsum.models.cross_attention import CrossAttention, hooked
from revsum.models.interfaces import Arithmetic, Beams, Source, padded_vocabulary, project_rows
from revsum.models.linear import linear_layers
from revsum.models.shape import Shape, causal_class
from revsum.models.weights import Weights

Attend = Callable[[int, Tensor, Tensor, Tensor, float | None], Tensor]
"""From a layer's place, its queries, keys and values [1, heads, rows, head width] and their scale, to its output."""

_CROSS_WIDTH = 256  # stored adapters have it


def _attention(
    module: Any, q: Tensor, k: Tensor, v: Tensor, _: object, *, attend: Attend, scaling: float | None = None, **__: Any
) -> tuple[Tensor, None]:
    return attend(module.layer_idx, q, k, v, scaling).transpose(1, 2).contiguous(), None


AttentionInterface.register("revsum", _attention)


def new_cross_attention(shape: Shape) -> nn.ModuleList:
    """It makes an encoder-decoder of a causal model, whose layers then read the reviews too, as the encoder."""
    return nn.ModuleList(CrossAttention(shape.width, shape.width, _CROSS_WIDTH) for _ in range(shape.decoder_layers))


def blocks(model: Any) -> nn.ModuleList:
    return next(layers for layers in model.base_model.modules() if isinstance(layers, nn.ModuleList))


class DecoderOnly:
    def __init__(self, shape: Shape, weights: Weights, ops: Arithmetic) -> None:
        self.start, self.bos, self.eos, self.ops = shape.start, shape.bos, shape.eos, ops
        self._spare = padded_vocabulary(shape.vocabulary) - shape.vocabulary
        kind, config = causal_class(weights.base)
        self._model = kind.from_pretrained(
            None, config=config, state_dict=weights.merged(), dtype=ops.dtype, attn_implementation="revsum"
        )
        for _, layer, weight, bias in linear_layers(self._model):
            layer.forward = functools.partial(project_rows, ops, ops.linear(weight, bias))
            layer.weight = nn.Parameter(weight.new_empty(0))
        self._model.to(ops.device)
        self._cross: Any = weights.added(new_cross_attention(shape), ops) if weights.has_added else []

    def prefill(self, sources: Sequence[Source], beams: int, max_tokens: int) -> Beams:
        memory, history = [], []
        for reviews, question in sources:
            states = self._read(reviews, 0, [])[0] if self._cross else None
            memory.append([cross.remember(states) for cross in self._cross])
            prompt = question if self._cross else [*reviews, *question]
            history.append((len(prompt), self._read(prompt, beams * max_tokens, memory[-1])[1]))
        return Beams.first(len(sources), beams, max_tokens, self.ops.device, memory, history)

    def shortlist(self, words: Sequence[Sequence[int]]) -> None:
        """Nothing says which tokens of its vocabulary are the common ones."""

    def step(self, beams: Beams, tokens: Tensor) -> Tensor:
        """A product's cache is its prompt, and then all its beams' tokens, position by position."""
        live, width = beams.live.tolist(), beams.ancestry.shape[1]
        prompts, caches = zip(*(beams.history[product] for product in live), strict=True)
        own = beams.own_past()[:, :, : int(beams.position) + 1].flatten(2)
        masks = [pad(mask, (prompt, 0), value=True) for mask, prompt in zip(own, prompts, strict=True)]

        def attend(layer: int, q: Tensor, k: Tensor, v: Tensor, scale: float | None) -> Tensor:
            found = []
            for queries, new, cache, mask in zip(
                q.split(width, 2), torch.stack([k, v]).split(width, 3), caches, masks, strict=True
            ):
                seen = cache[layer][:, :, :, : mask.shape[1]]
                seen[:, :, :, -width:] = new
                found.append(
                    scaled_dot_product_attention(queries, seen[0], seen[1], mask, scale=scale, enable_gqa=True)
                )
            return torch.cat(found, dim=2)

        positions = tokens.new_tensor(prompts).repeat_interleave(width) + beams.position
        logits = self._run(self._model, tokens, positions, attend, [beams.memory[product] for product in live]).logits
        return pad(logits[0], (0, self._spare), value=-torch.inf)

    def _read(self, tokens: Sequence[int], room: int, memory: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """The last states, and each layer's keys and values with room for more."""
        caches = []

        def attend(_: int, q: Tensor, k: Tensor, v: Tensor, scale: float | None) -> Tensor:
            caches.append(pad(torch.stack([k, v]), (0, 0, 0, room)))
            return scaled_dot_product_attention(q, k, v, is_causal=True, scale=scale, enable_gqa=True)

        ids, positions = (torch.tensor(one, device=self.ops.device) for one in (tokens, range(len(tokens))))
        return self._run(self._model.base_model, ids, positions, attend, [memory]).last_hidden_state, caches

    def _run(self, model: Any, tokens: Tensor, positions: Tensor, attend: Attend, memories: list[list[Tensor]]) -> Any:
        """The rows are shared evenly among the products whose `memories` are given."""

        def read(layer: int, x: Tensor) -> Tensor:
            parts = zip(x.chunk(len(memories), dim=1), memories, strict=True)
            return torch.cat([self._cross[layer](rows, memory[layer])[0] for rows, memory in parts], dim=1)

        with hooked((blocks(self._model)[at], functools.partial(read, at)) for at in range(len(memories[0]))):
            return model(tokens[None], position_ids=positions[None], use_cache=False, attend=attend)
