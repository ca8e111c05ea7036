"""How alike two texts are in meaning: the cosine of their sentence embeddings."""

from collections.abc import Sequence

import torch
from transformers import AutoModel, AutoTokenizer

from revsum.errors import ModelError

_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class Similarity:
    def __init__(self) -> None:
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(_MODEL)
            self._model = AutoModel.from_pretrained(_MODEL, use_safetensors=True)
        except OSError as error:
            raise ModelError(f"Cannot fetch {_MODEL}, which --semantic needs, from the Hugging Face hub.") from error

    @torch.inference_mode()
    def mean(self, summaries: Sequence[str], references: Sequence[str]) -> float:
        """In percent, over each summary and its reference."""
        tokens = self._tokenizer([*summaries, *references], padding=True, truncation=True, return_tensors="pt")
        summed = (self._model(**tokens).last_hidden_state * tokens["attention_mask"][:, :, None]).sum(1)
        return 100 * torch.cosine_similarity(*summed.chunk(2)).mean().item()
