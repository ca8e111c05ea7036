"""A base made trainable by LoRA, by bottleneck adapters or in full, and the files of what it learnt."""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load, load_file, save
from torch import Tensor, nn
from transformers import BartConfig, BartForConditionalGeneration

from revsum.config import Train
from revsum.engine.devices import choose_precision, computes_bf16
from revsum.errors import ModelError
from revsum.models import store
from revsum.models.linear import linear_layers
from revsum.models.shape import Shape, causal_class

# Dropout stays on the residual stream alone: inside attention it rules out the fused kernel on a CPU.
_INNER_DROPOUTS = ("attention_dropout", "activation_dropout", "attn_pdrop")
_BOTTLENECK_LAYERS = ("self_attn.out_proj", "fc2")


class _Bottleneck(nn.Module):
    def __init__(self, width: int, narrow: int) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(width, narrow), nn.Linear(narrow, width)
        nn.init.zeros_(self.up.weight)  # so that training starts from the base model
        nn.init.zeros_(self.up.bias)

    def forward(self, x: Tensor) -> Any:
        return x + self.up(self.down(x).tanh())


def precision_for(asked: str, method: str, device: torch.device) -> str:
    if choose_precision(asked, device) == "int8" and method != "full":
        return "int8"
    return "bf16" if asked != "fp32" and computes_bf16(device) else "fp32"


def trainable(base: store.BaseFiles, shape: Shape, settings: Train, precision: str) -> Any:
    """Weights that learn are in fp32, and the frozen ones in `precision`."""
    kind, config = (
        causal_class(base)
        if shape.is_causal
        else (BartForConditionalGeneration, BartConfig.from_pretrained(base[store.BASE_CONFIG]))
    )
    config.update({name: 0.0 for name in _INNER_DROPOUTS if hasattr(config, name)})
    model = kind.from_pretrained(
        None,
        config=config,
        state_dict=load_file(base[store.BASE_WEIGHTS]),
        dtype=torch.bfloat16 if precision == "bf16" and settings.method != "full" else torch.float32,
        attn_implementation="sdpa",
    )
    if settings.method == "lora":
        model = get_peft_model(model, _lora(model, shape, settings)).get_base_model()
    if settings.method == "bottleneck":
        _add_bottlenecks(model.requires_grad_(False), settings.bottleneck_share)
    if precision == "int8":
        from revsum.training.frozen import quantize_frozen  # training on a GPU need not import numba

        quantize_frozen(model.base_model, shape)
    return model


def learnt(model: Any) -> dict[str, Tensor]:
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


def as_adapter(model: Any, settings: Train, info: store.AdapterInfo) -> store.Adapter:
    weights = save({name: weight.detach().half().cpu() for name, weight in _by_stored_name(model).items()})
    if settings.method != "lora":
        return store.Adapter(info, {"peft_type": settings.method.upper()}, weights)
    lora = model.peft_config["default"]
    with tempfile.TemporaryDirectory() as folder:
        lora.save_pretrained(folder)
        config = json.loads(Path(folder, store.ADAPTER_CONFIG).read_bytes())
    config |= {"base_model_name_or_path": info.base, "revision": info.revision, "inference_mode": True}
    return store.Adapter(info, config | {"target_modules": sorted(lora.target_modules)}, weights)


def start_from(model: Any, adapter: store.Adapter, base_digest: str) -> None:
    ours, theirs = _by_stored_name(model), load(adapter.weights)
    fits = all(name in ours and ours[name].shape == weight.shape for name, weight in theirs.items())
    lora = getattr(model, "peft_config", {}).get("default")
    if (
        not fits
        or adapter.info.base_digest != base_digest
        or adapter.config.get("lora_alpha") != (lora and lora.lora_alpha)
    ):
        raise ModelError("The adapter in train.start has another base, method, rank or alpha, or other added layers.")
    for name, weight in theirs.items():
        ours[name].data.copy_(weight)


def _by_stored_name(model: Any) -> dict[str, Tensor]:
    """LoRA's weights go by PEFT's names."""
    return {
        "base_model.model." + name.replace(".default.", ".") if ".lora_" in name else name: weight
        for name, weight in learnt(model).items()
    }


def _lora(model: Any, shape: Shape, settings: Train) -> Any:
    """On every linear layer but the last."""
    layers = {name.rpartition(".")[2]: layer for name, layer, *_ in linear_layers(model.base_model)}
    return LoraConfig(
        task_type="CAUSAL_LM" if shape.is_causal else "SEQ_2_SEQ_LM",
        r=settings.rank,
        lora_alpha=settings.alpha,
        target_modules=list(layers),
        fan_in_fan_out=not all(isinstance(layer, nn.Linear) for layer in layers.values()),
    )


def _add_bottlenecks(model: Any, share: float) -> None:
    """Two in each layer, as wide as makes them `share` of all the weights."""
    layers = [module for name, module in model.named_modules() if name.endswith(_BOTTLENECK_LAYERS)]
    width = model.config.d_model
    narrow = max(1, round(model.num_parameters() * share / (1 - share) / (len(layers) * 2 * (width + 1))))
    for layer in layers:
        layer.bottleneck = _Bottleneck(width, narrow)
        layer.register_forward_hook(lambda layer, _, output: layer.bottleneck(output))
