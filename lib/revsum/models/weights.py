"""A checkpoint's tensors, read one at a time, with an adapter applied."""

import hashlib
import re
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load
from torch import Tensor, nn

from revsum.errors import ModelError
from revsum.models.interfaces import Arithmetic, exact_dtype
from revsum.models.shape import Shape, input_format, read_shape
from revsum.models.store import ADDED, BASE_WEIGHTS, BOTTLENECK, FULL, LORA, Adapter, BaseFiles, fetch_base
from revsum.opinions.input_format import InputFormat

_EMBEDDINGS = ("shared.weight", "decoder.embed_tokens.weight", "encoder.embed_tokens.weight", "lm_head.weight")
_WRAPPERS = re.compile(r"^(base_model\.)?((model|transformer)\.)+")

Layers = TypeVar("Layers", bound=nn.Module)


def base_digest(base: BaseFiles) -> str:
    """Tells one trained base from another by a row of each layer (in a BART, each `fc2`), which is quick."""
    with _open(base) as file:
        names = sorted(name for name in file.offset_keys() if name.endswith(".weight"))
        names = [name for name in names if name.endswith("fc2.weight")] or names
        rows = [file.get_slice(name)[:1].half().numpy().tobytes() for name in names]
    return hashlib.sha256(b"".join(rows)).hexdigest()[:16]


def _open(base: BaseFiles) -> Any:
    try:
        return safe_open(base[BASE_WEIGHTS], "pt")
    except SafetensorError:
        raise ModelError(f"{base[BASE_WEIGHTS]} is damaged or cut short.") from None


class Weights:
    """fp32 tensors by their Hugging Face names, less the `model.` or `transformer.` in front."""

    def __init__(self, base: BaseFiles, adapter: Adapter) -> None:
        if base_digest(base) != adapter.info.base_digest:
            raise ModelError(f"The adapter was trained on {adapter.info.base}, and the base given has other weights.")
        self.base, self.has_added, self.vocabulary = base, adapter.has_added_layers, adapter.info.vocabulary
        with _open(base) as file:
            self.names = {_WRAPPERS.sub("", name): name for name in file.offset_keys()}
        tensors, is_lora = _tensors(adapter.weights), adapter.config.get("peft_type") not in (BOTTLENECK, FULL)
        self._added = {name.partition(".")[2]: tensors.pop(name) for name in [*tensors] if name.startswith(f"{ADDED}.")}
        self._is_transposed = adapter.config.get("fan_in_fan_out")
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
        with _open(self.base) as file:  # a mapping held open would keep the whole fp32 file resident
            weight: Tensor = file.get_tensor(self.names[name]).float().clone()
        if name in self._lora:
            down, up = self._lora[name]
            # In fp64 the sum rounds to the same fp32 whatever the processor and the number of threads.
            update = (up.double() @ down.double() * self._scale).float()
            weight += update.T if self._is_transposed else update
        return weight

    def embeddings(self) -> Tensor:
        return self[next(name for name in _EMBEDDINGS if name in self)]

    def merged(self) -> dict[str, Tensor]:
        """By their names in the base's file."""
        return {stored: self[name] for name, stored in self.names.items()}

    def added(self, layers: Layers, ops: Arithmetic) -> Layers:
        """Fills the new layers that the adapter holds in full."""
        try:
            layers.load_state_dict(self._added)
        except RuntimeError:
            raise ModelError("The adapter's added layers are damaged, or are those of another task.") from None
        return layers.requires_grad_(False).to(ops.device, exact_dtype(ops))


def open_model(adapter: Adapter, base_copy: str | None) -> tuple[Shape, Weights, InputFormat]:
    base, _ = fetch_base(base_copy or adapter.info.base, adapter.info.revision)
    weights, shape = Weights(base, adapter), read_shape(base)
    return shape, weights, input_format(base, shape, adapter.info.review_tokens)


def _tensors(content: bytes) -> dict[str, Tensor]:
    try:
        tensors = {_WRAPPERS.sub("", name): value for name, value in load(content).items()}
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
