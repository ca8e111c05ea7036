"""A BART checkpoint's tensors, read one at a time, with an adapter applied."""

import hashlib
import json
import math
import re
from dataclasses import dataclass
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load
from torch import Tensor

from revsum.errors import ModelError
from revsum.models.store import BASE_CONFIG, BASE_WEIGHTS, BOTTLENECK, FULL, LORA, Adapter, BaseFiles

_EMBEDDINGS = ("shared.weight", "decoder.embed_tokens.weight", "encoder.embed_tokens.weight", "lm_head.weight")


@dataclass(frozen=True)
class Shape:
    vocabulary: int
    width: int
    heads: int
    encoder_layers: int
    decoder_layers: int
    positions: int
    embedding_scale: float
    start: int
    bos: int
    eos: int


def read_shape(base: BaseFiles) -> Shape:
    try:
        config = json.loads(base[BASE_CONFIG].read_bytes())
    except ValueError:
        raise ModelError(f"{base[BASE_CONFIG]} is not JSON.") from None
    if config.get("model_type") != "bart" or config.get("activation_function") != "gelu":
        raise ModelError(f"The base model must be a BART with GELU, but {base[BASE_CONFIG]} describes another kind.")
    return Shape(
        vocabulary=config["vocab_size"],
        width=config["d_model"],
        heads=config["decoder_attention_heads"],
        encoder_layers=config["encoder_layers"],
        decoder_layers=config["decoder_layers"],
        positions=config["max_position_embeddings"],
        embedding_scale=math.sqrt(config["d_model"]) if config.get("scale_embedding") else 1.0,
        start=config["decoder_start_token_id"],
        bos=config["bos_token_id"],
        eos=config["eos_token_id"],
    )


def base_digest(base: BaseFiles) -> str:
    """Tells one trained base from another by a row of each feed-forward layer, without reading the whole file."""
    with _open(base) as file:
        names = sorted(name for name in file.offset_keys() if name.endswith("fc2.weight"))
        rows = [file.get_slice(name)[:1].half().numpy().tobytes() for name in names]
    return hashlib.sha256(b"".join(rows)).hexdigest()[:16]


def _open(base: BaseFiles) -> Any:
    try:
        return safe_open(base[BASE_WEIGHTS], "pt")
    except SafetensorError:
        raise ModelError(f"{base[BASE_WEIGHTS]} is damaged or cut short.") from None


class Weights:
    """fp32 tensors by their Hugging Face names, less the `model.` in front."""

    def __init__(self, base: BaseFiles, adapter: Adapter) -> None:
        if base_digest(base) != adapter.info.base_digest:
            raise ModelError(f"The adapter was trained on {adapter.info.base}, and the base given has other weights.")
        self._base = base
        with _open(base) as file:
            self.names = {name.removeprefix("model."): name for name in file.offset_keys()}
        tensors, is_lora = _tensors(adapter.weights), adapter.config.get("peft_type") not in (BOTTLENECK, FULL)
        self._scale = _lora_scale(adapter.config) if is_lora else 0.0
        self._lora = _lora_pairs(tensors) if is_lora else {}
        self._own = {} if is_lora else tensors
        adapted = {re.sub(r"\.bottleneck\..*", ".weight", name) for name in [*self._lora, *self._own]}
        if strays := sorted(adapted - {*self.names, _EMBEDDINGS[0]}):
            raise ModelError(f"The adapter has weights for {strays[0]}, which the base model lacks.")

    def __contains__(self, name: str) -> bool:
        return name in self.names or name in self._own

    def __getitem__(self, name: str) -> Tensor:
        if (own := self._own.get(_EMBEDDINGS[0] if name in _EMBEDDINGS else name)) is not None:
            return own.to(torch.float32, copy=True)
        with _open(self._base) as file:  # a mapping held open would keep the whole fp32 file resident
            weight: Tensor = file.get_tensor(self.names[name]).float().clone()
        if name in self._lora:
            down, up = self._lora[name]
            # In fp64 the sum rounds to the same fp32 whatever the processor and the number of threads.
            weight += (up.double() @ down.double() * self._scale).float()
        return weight

    def embeddings(self) -> Tensor:
        return self[next(name for name in _EMBEDDINGS if name in self)]


def _tensors(content: bytes) -> dict[str, Tensor]:
    try:
        tensors = {re.sub(r"^(base_model\.)?(model\.)+", "", name): value for name, value in load(content).items()}
    except SafetensorError:
        raise ModelError("The adapter's weights are damaged or cut short.") from None
    if not tensors:
        raise ModelError("The adapter has no weights.")
    return tensors


def _lora_scale(lora: dict[str, Any]) -> float:
    variants = [key for key in ("use_dora", "use_rslora", "rank_pattern", "alpha_pattern") if lora.get(key)]
    if lora.get("peft_type") != LORA or variants:
        kind = variants or lora.get("peft_type")
        raise ModelError(f"Of PEFT's adapters only plain LoRA can be served, and this has {kind}.")
    return float(lora["lora_alpha"] / lora["r"])


def _lora_pairs(tensors: dict[str, Tensor]) -> dict[str, tuple[Tensor, Tensor]]:
    layers = {name.partition(".lora_")[0] for name in tensors}
    if set(tensors) != {f"{layer}.lora_{half}.weight" for layer in layers for half in "AB"}:
        raise ModelError("The adapter's weights are not pairs of LoRA matrices.")
    return {f"{at}.weight": (tensors[f"{at}.lora_A.weight"], tensors[f"{at}.lora_B.weight"]) for at in layers}
