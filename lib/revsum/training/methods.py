"""A BART made trainable by LoRA, by bottleneck adapters or in full, and the files of what it learnt."""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save
from torch import Tensor, nn
from transformers import BartConfig, BartForConditionalGeneration

from revsum.config import Train
from revsum.engine.devices import choose_precision, computes_bf16
from revsum.models import store
from revsum.models.weights import read_shape

_LORA_LAYERS = ["q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2"]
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


def trainable(base: store.BaseFiles, settings: Train, precision: str) -> Any:
    """Weights that learn are in fp32, and the frozen ones in `precision`."""
    # Dropout stays on the residual stream alone: inside attention it rules out the fused kernel on a CPU.
    shape = BartConfig.from_pretrained(base[store.BASE_CONFIG], attention_dropout=0.0, activation_dropout=0.0)
    model = BartForConditionalGeneration.from_pretrained(
        None,
        config=shape,
        state_dict=load_file(base[store.BASE_WEIGHTS]),
        dtype=torch.bfloat16 if precision == "bf16" and settings.method != "full" else torch.float32,
        attn_implementation="sdpa",
    )
    if settings.method == "lora":
        model = get_peft_model(model, _lora(settings)).get_base_model()
    if settings.method == "bottleneck":
        _add_bottlenecks(model.requires_grad_(False), settings.bottleneck_share)
    if precision == "int8":
        from revsum.training.frozen import quantize_frozen  # training on a GPU need not import numba

        quantize_frozen(model.model, read_shape(base))
    return model


def learnt(model: Any) -> dict[str, Tensor]:
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


def as_adapter(model: Any, settings: Train, info: store.AdapterInfo) -> store.Adapter:
    weights = {name: weight.detach().half().cpu() for name, weight in learnt(model).items()}
    if settings.method != "lora":
        return store.Adapter(info, {"peft_type": settings.method.upper()}, save(weights))
    with tempfile.TemporaryDirectory() as folder:
        _lora(settings, base_model_name_or_path=info.base, revision=info.revision, inference_mode=True).save_pretrained(
            folder
        )
        config = json.loads(Path(folder, store.ADAPTER_CONFIG).read_bytes()) | {"target_modules": _LORA_LAYERS}
    as_in_peft = {"base_model.model." + name.replace(".default.", "."): weight for name, weight in weights.items()}
    return store.Adapter(info, config, save(as_in_peft))


def _lora(settings: Train, **more: Any) -> Any:
    return LoraConfig(
        task_type="SEQ_2_SEQ_LM", r=settings.rank, lora_alpha=settings.alpha, target_modules=_LORA_LAYERS, **more
    )


def _add_bottlenecks(model: Any, share: float) -> None:
    """Two in each layer, as wide as makes them `share` of all the weights."""
    layers = [module for name, module in model.named_modules() if name.endswith(_BOTTLENECK_LAYERS)]
    width = model.config.d_model
    narrow = max(1, round(model.num_parameters() * share / (1 - share) / (len(layers) * 2 * (width + 1))))
    for layer in layers:
        layer.bottleneck = _Bottleneck(width, narrow)
        layer.register_forward_hook(lambda layer, _, output: layer.bottleneck(output))
