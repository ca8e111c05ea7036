"""The log-probabilities of each beam's next token, reached by token whether or not the model has a shortlist."""

import torch
from torch import Tensor

from revsum.models.interfaces import VOCABULARY_BLOCK, Shortlist


class Scores:
    def __init__(self, logits: Tensor, shortlist: Shortlist | None, products: Tensor) -> None:
        """`products` holds each row's place in the shortlist."""
        self._values = logits.log_softmax(-1, dtype=torch.float32)
        self._shortlist, self._products = shortlist, products[:, None]

    def add(self, special: int, amounts: Tensor) -> None:
        """A special token has its own column in every shortlist."""
        self._values[:, special].add_(amounts)

    def add_to_each(self, tokens: Tensor, amount: float) -> None:
        """Once to each of a row's tokens, however often it is named. `NO_TOKEN` is passed over."""
        listed = self._shortlist
        columns = listed.columns[self._products, tokens].long() if listed else tokens % self._values.shape[1]
        self._values.scatter_(1, columns, self._values.gather(1, columns) + amount)

    def top(self, count: int) -> tuple[Tensor, Tensor]:
        """`topk`, in a fraction of its time: the best tokens all lie in the blocks with the best maxima."""
        blocks = self._values.view(len(self._values), -1, VOCABULARY_BLOCK)
        best = blocks.amax(-1).topk(min(count, blocks.shape[1])).indices
        values, places = blocks.gather(1, best[:, :, None].expand(-1, -1, VOCABULARY_BLOCK)).flatten(1).topk(count)
        columns = best.gather(1, places // VOCABULARY_BLOCK) * VOCABULARY_BLOCK + places % VOCABULARY_BLOCK
        return values, self._shortlist.tokens[self._products, columns] if self._shortlist else columns
