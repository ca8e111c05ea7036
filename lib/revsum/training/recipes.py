"""A recipe, run from its first stage to a saved LoRA adapter."""

from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from safetensors.torch import load_file, save_file
from transformers import BartConfig, BartForConditionalGeneration

from revsum.config import Config
from revsum.engine.devices import choose_device, computes_bf16
from revsum.errors import ConfigError
from revsum.evaluation.gold import read_gold
from revsum.models import store
from revsum.models.weights import base_digest, read_shape
from revsum.opinions.input_format import InputFormat
from revsum.training.batches import Product
from revsum.training.loop import run_stage

_ADAPTED_LAYERS = ["q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2"]


def train(config: Config, data: Path, folder: Path) -> store.AdapterInfo:
    """Runs the stages of `config.train` on the files under `data`, and writes the adapter into `folder`."""
    settings = config.train
    if not settings.stages:
        raise ConfigError("There is nothing to train: give --config a recipe with train.stages.")
    files = {*settings.validation, *(file for stage in settings.stages for file in stage.data)}
    examples = {file: read_gold(data / file) for file in sorted(files)}
    base, revision = store.fetch_base(config.model.base or settings.base, settings.revision)
    read_shape(base)
    layout = InputFormat(base[store.TOKENIZER], settings.review_tokens)

    def products(files: list[str]) -> list[Product]:
        return [Product.of(example, layout) for file in files for example in examples[file]]

    torch.manual_seed(settings.seed)
    model = _with_lora(base, config)
    validation, remaining, history = products(settings.validation), settings.max_steps, []
    for stage in settings.stages:
        history.append(run_stage(model.get_base_model(), stage, settings, products(stage.data), validation, remaining))
        if remaining is not None and not (remaining := remaining - history[-1]["steps"]):
            break
    info = store.AdapterInfo(
        base=settings.base,
        revision=revision,
        base_digest=base_digest(base),
        review_tokens=settings.review_tokens,
        stages=history,
    )
    _save(model, info, folder)
    return info


def _with_lora(base: store.BaseFiles, config: Config) -> Any:
    device = choose_device(config.engine.device)
    half = config.engine.precision != "fp32" and computes_bf16(device)
    # Dropout stays on the residual stream alone: inside attention it rules out the fused kernel on a CPU.
    shape = BartConfig.from_pretrained(base[store.BASE_CONFIG], attention_dropout=0.0, activation_dropout=0.0)
    model: Any = BartForConditionalGeneration.from_pretrained(
        None,
        config=shape,
        state_dict=load_file(base[store.BASE_WEIGHTS]),
        dtype=torch.bfloat16 if half else torch.float32,
    )
    lora = LoraConfig(
        task_type="SEQ_2_SEQ_LM", r=config.train.rank, lora_alpha=config.train.alpha, target_modules=_ADAPTED_LAYERS
    )
    return get_peft_model(model.to(device), lora)


def _save(model: Any, info: store.AdapterInfo, folder: Path) -> None:
    lora = model.peft_config["default"]
    lora.base_model_name_or_path, lora.revision, lora.inference_mode = info.base, info.revision, True
    lora.save_pretrained(folder)
    weights = get_peft_model_state_dict(model, save_embedding_layers=False)
    save_file({name: weight.half().cpu() for name, weight in weights.items()}, folder / store.ADAPTER_WEIGHTS)
    (folder / store.ADAPTER_INFO).write_text(info.model_dump_json(indent=2) + "\n")
