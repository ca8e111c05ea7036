"""Writes a model as a folder that transformers opens, with the adapter merged into its base."""

import json
import shutil
from pathlib import Path

from safetensors.torch import save_file

from revsum.config import Config
from revsum.errors import ConfigError
from revsum.models import store
from revsum.models.weights import Weights, read_shape
from revsum.storage import Disk, locate


def export(uri: str, config: Config) -> Path:
    adapter, output = store.read_model(config.model.name), locate(uri)
    if not adapter or adapter.config.get("peft_type") == store.BOTTLENECK:
        raise ConfigError(
            f"Only LoRA and fully tuned models can be merged into a BART, and {config.model.name} is neither."
        )
    if not isinstance(output, Disk) or output.files():
        raise ConfigError(f"The output {output} must be a new or empty folder on a disk.")
    with output.lock():
        base, _ = store.fetch_base(config.model.base or adapter.info.base, adapter.info.revision)
        shape, weights, decoding = read_shape(base), Weights(base, adapter), config.decoding
        generation = {
            "decoder_start_token_id": shape.start,
            "forced_bos_token_id": shape.bos,
            "forced_eos_token_id": shape.eos,
            "eos_token_id": shape.eos,
            "num_beams": decoding.beams,
            "min_new_tokens": decoding.min_tokens,
            "max_new_tokens": decoding.max_tokens,
            "no_repeat_ngram_size": decoding.no_repeat_ngram,
            **({"length_penalty": decoding.length_penalty, "early_stopping": True} if decoding.beams > 1 else {}),
        }
        for name, content in {"generation": generation, "tokenizer": {"tokenizer_class": "BartTokenizer"}}.items():
            (output / f"{name}_config.json").write(json.dumps(content, indent=2).encode())
        for name in (store.BASE_CONFIG, store.TOKENIZER):
            shutil.copyfile(base[name], output.path / name)
        merged = {stored: weights[name] for name, stored in weights.names.items()}
        save_file(merged, output.path / store.BASE_WEIGHTS, {"format": "pt"})
    return output.path
