"""What kind of model a base is, its sizes, and the format of its input."""

import json
import math
import sys
from dataclasses import dataclass
from typing import Any

from tokenizers import Tokenizer

from revsum.errors import ModelError
from revsum.models.store import BASE_CONFIG, TOKENIZER, BaseFiles
from revsum.opinions.input_format import InputFormat, PromptFormat, colon_token

_ATTENTION_LAYERS = {"full_attention", "sliding_attention"}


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
    bos: int | None
    """Forced as the first token written."""
    eos: int

    @property
    def is_causal(self) -> bool:
        return not self.encoder_layers


def read_shape(base: BaseFiles) -> Shape:
    try:
        config = json.loads(base[BASE_CONFIG].read_bytes())
    except ValueError:
        raise ModelError(f"{base[BASE_CONFIG]} is not JSON.") from None
    kind = config.get("model_type")
    if kind != "bart" and any(name.endswith(("CausalLM", "LMHeadModel")) for name in config.get("architectures") or ()):
        return _causal_shape(base)
    if kind != "bart" or config.get("activation_function") != "gelu":
        raise ModelError(
            f"The base must be a BART with GELU or a causal language model, and {base[BASE_CONFIG]} is of a {kind}."
        )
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


def input_format(base: BaseFiles, shape: Shape, review_tokens: int) -> InputFormat:
    if shape.is_causal:
        return PromptFormat(base[TOKENIZER], review_tokens, shape.positions, shape.eos)
    return InputFormat(base[TOKENIZER], min(review_tokens, shape.positions))


def causal_class(base: BaseFiles) -> tuple[Any, Any]:
    """transformers' class for the base, and its config. Code that comes with a model is never run."""
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoConfig  # serving a BART needs no transformers

    try:
        config = AutoConfig.from_pretrained(base[BASE_CONFIG], trust_remote_code=False)
        if getattr(config, "activation_function", None) == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"  # the same function, in one kernel
        return MODEL_FOR_CAUSAL_LM_MAPPING[type(config)], config
    except (KeyError, ValueError):
        raise ModelError(f"transformers has no causal model of the kind in {base[BASE_CONFIG]}.") from None


def _causal_shape(base: BaseFiles) -> Shape:
    model, config = causal_class(base)
    if not model.is_backend_compatible() or set(getattr(config, "layer_types", None) or ()) - _ATTENTION_LAYERS:
        raise ModelError(f"A {config.model_type} model cannot be the base: it does not use transformers' attention.")
    eos = config.eos_token_id
    return Shape(
        vocabulary=config.vocab_size,
        width=config.hidden_size,
        heads=config.num_attention_heads,
        encoder_layers=0,
        decoder_layers=config.num_hidden_layers,
        # Within a sliding window, every token sees all that came before.
        positions=min(config.max_position_embeddings, getattr(config, "sliding_window", None) or sys.maxsize),
        embedding_scale=1.0,
        start=colon_token(Tokenizer.from_file(str(base[TOKENIZER]))),
        bos=None,
        eos=eos[0] if isinstance(eos, list) else eos,
    )
