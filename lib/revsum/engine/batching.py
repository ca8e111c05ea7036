"""Which products go through the model together."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batcher:
    """Fills batches up to a number of tokens, and halves that number for good when a GPU runs out of memory."""

    def __init__(self, tokens: int) -> None:
        self.tokens = tokens
        self.sharers = 1
        """The threads that each hold a batch."""

    def map(self, run: Callable[[list[int]], list[Result]], costs: Sequence[int]) -> list[Result]:
        """Calls `run` on batches of indexes into `costs`, and returns its results in the order of `costs`."""
        waiting = sorted(range(len(costs)), key=lambda index: -costs[index])
        results: dict[int, Result] = {}
        remaining = sum(costs)
        while len(results) < len(costs):
            batch = self._next_batch(waiting, len(results), costs, remaining)
            size = sum(costs[index] for index in batch)
            try:
                results.update(zip(batch, run(batch), strict=True))
                remaining -= size
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self.tokens = size // 2
        return [results[index] for index in range(len(costs))]

    def _next_batch(self, waiting: list[int], start: int, costs: Sequence[int], remaining: int) -> list[int]:
        most = max(1, self.tokens // self.sharers)
        even_share = remaining / math.ceil(remaining / most)  # so that the last batch is not a small one
        end, size = start + 1, costs[waiting[start]]
        while end < len(waiting) and size < even_share and size + costs[waiting[end]] <= most:
            size += costs[waiting[end]]
            end += 1
        return waiting[start:end]
