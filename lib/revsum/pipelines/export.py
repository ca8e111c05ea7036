"""Writes a model as a folder that transformers opens, with the adapter merged into its base."""

import json
import shutil
from pathlib import Path

from safetensors.torch import save_file

from revsum.config import Config
from revsum.errors import ConfigError
from revsum.models import store
from revsum.models.weights import open_model
from revsum.storage import Disk, locate


def export(uri: str, config: Config) -> Path:
    adapter, output = store.read_model(config.model.name), locate(uri)
    if not adapter or adapter.config.get("peft_type") == store.BOTTLENECK or adapter.has_added_layers:
        raise ConfigError(
            f"Only LoRA and fully tuned models with no added layers can be merged, and {config.model.name} is neither."
        )
    if not isinstance(output, Disk) or output.files():
        raise ConfigError(f"The output {output} must be a new or empty folder on a disk.")
    with output.lock():
        (shape, weights, _), decoding = open_model(adapter, config.model.base), adapter.info.decoding(config.decoding)
        # transformers would bar a causal model from repeating its prompt too.
        of_bart = {
            "decoder_start_token_id": shape.start,
            "forced_bos_token_id": shape.bos,
            "no_repeat_ngram_size": decoding.no_repeat_ngram,
        }
        generation = {
            **({} if shape.is_causal else of_bart),
            "forced_eos_token_id": shape.eos,
            "eos_token_id": shape.eos,
            "num_beams": decoding.width,
            "min_new_tokens": decoding.min_tokens,
            "max_new_tokens": decoding.max_tokens,
            **({"length_penalty": decoding.length_penalty, "early_stopping": True} if decoding.width > 1 else {}),
        }
        tokenizer = {"tokenizer_class": "PreTrainedTokenizerFast" if shape.is_causal else "BartTokenizer"}
        for name, content in {"generation": generation, "tokenizer": tokenizer}.items():
            (output / f"{name}_config.json").write(json.dumps(content, indent=2).encode())
        for name in (store.BASE_CONFIG, store.TOKENIZER):
            shutil.copyfile(weights.base[name], output.path / name)
        save_file(weights.merged(), output.path / store.BASE_WEIGHTS, {"format": "pt"})
    return output.path
