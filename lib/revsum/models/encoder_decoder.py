"""BART with fusion in the decoder: each segment is encoded by itself, and the decoder attends to them all."""

from collections.abc import Iterator, Mapping, Sequence

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, pad

from revsum.models.head import Head
from revsum.models.interfaces import Arithmetic, Beams, Source, padded_vocabulary
from revsum.models.shape import Shape
from revsum.models.weights import Weights

POSITION_OFFSET = 2
Tensors = Weights | Mapping[str, Tensor]


class _Norm:
    def __init__(self, weights: Tensors, name: str, ops: Arithmetic) -> None:
        self.weight, self.bias = (weights[f"{name}.{part}"].to(ops.device, ops.dtype) for part in ("weight", "bias"))

    def __call__(self, update: Tensor, residual: Tensor) -> Tensor:
        return layer_norm(update.add_(residual), self.weight.shape, self.weight, self.bias)


class _Bottleneck:
    """The residual adapter after a linear layer, if the weights have one there."""

    def __init__(self, weights: Tensors, layer: str, ops: Arithmetic) -> None:
        names = [f"{layer}.bottleneck.{half}" for half in ("down", "up")]
        self.ops = ops
        self.halves = [
            ops.linear(weights[f"{n}.weight"], weights[f"{n}.bias"]) for n in names if f"{n}.bias" in weights
        ]

    def __call__(self, x: Tensor) -> Tensor:
        if not self.halves:
            return x
        down, up = self.halves
        return self.ops.project(up, self.ops.project(down, x).tanh_()).add_(x)


class _Layer:
    def __init__(self, weights: Tensors, name: str, ops: Arithmetic) -> None:
        def linear(*parts: str) -> object:
            weight, bias = (torch.cat([weights[f"{name}.{p}.{kind}"] for p in parts]) for kind in ("weight", "bias"))
            return ops.linear(weight, bias)

        self.qkv = linear("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")
        self.out = linear("self_attn.out_proj")
        self.attention_norm = _Norm(weights, f"{name}.self_attn_layer_norm", ops)
        self.up, self.down = linear("fc1"), linear("fc2")
        self.final_norm = _Norm(weights, f"{name}.final_layer_norm", ops)
        self.after_attention = _Bottleneck(weights, f"{name}.self_attn.out_proj", ops)
        self.after_feed_forward = _Bottleneck(weights, f"{name}.fc2", ops)
        if name.startswith("decoder"):
            self.cross_q = linear("encoder_attn.q_proj")
            self.cross_kv = linear("encoder_attn.k_proj", "encoder_attn.v_proj")
            self.cross_out = linear("encoder_attn.out_proj")
            self.cross_norm = _Norm(weights, f"{name}.encoder_attn_layer_norm", ops)


class _Stack:
    def __init__(self, weights: Tensors, name: str, layers: int, ops: Arithmetic) -> None:
        self.positions = weights[f"{name}.embed_positions.weight"][POSITION_OFFSET:].to(ops.device, ops.dtype)
        self.norm = _Norm(weights, f"{name}.layernorm_embedding", ops)
        self.layers = [_Layer(weights, f"{name}.layers.{index}", ops) for index in range(layers)]


class Encoder(_Stack):
    def __init__(self, shape: Shape, weights: Tensors, name: str, embeddings: Tensor, ops: Arithmetic) -> None:
        super().__init__(weights, name, shape.encoder_layers, ops)
        self.ops, self.embeddings, self.scale = ops, embeddings.to(ops.device, ops.dtype), shape.embedding_scale

    def __call__(self, segments: Source) -> Tensor:
        """The states [tokens, width] of the segments, end to end."""
        ops, lengths = self.ops, [len(segment) for segment in segments]
        tokens = torch.tensor([token for segment in segments for token in segment], device=ops.device)
        x = self.norm(self.embed(tokens), torch.cat([self.positions[:length] for length in lengths]))
        for layer in self.layers:
            attended = ops.attend_segments(ops.project(layer.qkv, x), lengths)
            x = layer.attention_norm(layer.after_attention(ops.project(layer.out, attended)), x)
            x = layer.final_norm(layer.after_feed_forward(ops.feed_forward(layer.up, layer.down, x)), x)
        return x

    def embed(self, tokens: Tensor) -> Tensor:
        return self.embeddings.index_select(0, tokens).mul_(self.scale)


class EncoderDecoder:
    def __init__(self, shape: Shape, weights: Weights, ops: Arithmetic) -> None:
        self.shape, self.ops = shape, ops
        self.start, self.bos, self.eos = shape.start, shape.bos, shape.eos
        spare = padded_vocabulary(shape.vocabulary) - shape.vocabulary
        embeddings = pad(weights.embeddings(), (0, 0, 0, spare)).to(ops.device, ops.dtype)
        bias = weights["final_logits_bias"][0] if "final_logits_bias" in weights else torch.zeros(shape.vocabulary)
        self.head = Head(embeddings, bias, weights.vocabulary, ops)
        self.shortlist = self.head.shortlist
        self.encoder = Encoder(shape, weights, "encoder", embeddings, ops)
        self.decoder = _Stack(weights, "decoder", shape.decoder_layers, ops)

    def prefill(self, sources: Sequence[Source], beams: int, max_tokens: int) -> Beams:
        ops, layers = self.ops, self.decoder.layers
        lengths = [sum(map(len, source)) for source in sources]
        memory = [ops.new_memory(lengths) for _ in layers]
        for run in runs(lengths, ops.encoder_tokens):
            states = self.encoder([segment for source in sources[run] for segment in source])
            for layer, cache in zip(layers, memory, strict=True):
                ops.remember(cache, run.start, lengths[run], ops.project(layer.cross_kv, states))
        history = [ops.new_history(len(sources), beams, max_tokens) for _ in layers]
        return Beams.first(len(sources), beams, max_tokens, ops.device, memory, history)

    def step(self, beams: Beams, tokens: Tensor) -> Tensor:
        ops = self.ops
        x = self.decoder.norm(self.encoder.embed(tokens), self.decoder.positions[beams.position])
        for index, layer in enumerate(self.decoder.layers):
            attended = ops.attend_history(ops.project(layer.qkv, x), beams.history[index], beams)
            x = layer.attention_norm(layer.after_attention(ops.project(layer.out, attended)), x)
            attended = ops.attend_memory(ops.project(layer.cross_q, x), beams.memory[index], beams)
            x = layer.cross_norm(ops.project(layer.cross_out, attended), x)
            x = beams.aside(index, x) if beams.aside else x
            x = layer.final_norm(layer.after_feed_forward(ops.feed_forward(layer.up, layer.down, x)), x)
        return self.head(x, beams)


def runs(lengths: Sequence[int], budget: int) -> Iterator[slice]:
    start = total = 0
    for index, length in enumerate(lengths):
        if total and total + length > budget:
            yield slice(start, index)
            start, total = index, 0
        total += length
    yield slice(start, len(lengths))
