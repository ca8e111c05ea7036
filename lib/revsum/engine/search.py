"""Batched beam search. With no guide, it picks the tokens that transformers does with `early_stopping=True`.

A step changes its tensors in place, keeps their shapes and reads none of them back, so a GPU can replay it as a graph.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from revsum.config import Decoding
from revsum.engine.scores import Scores
from revsum.models.interfaces import NO_TOKEN, Generator, Source, padded_rows

_NEVER = -torch.inf
_LAST_RESORT = 1000.0  # finite, so that a search lives on where a guide dislikes every token

Repeat = Callable[[Callable[[], None], int], None]
"""Runs a step so many times."""


class Hypothesis(NamedTuple):
    score: float
    tokens: list[int]


class Request(NamedTuple):
    source: Source
    min_tokens: int = 0
    wanted: Sequence[int] = ()
    """Tokens that a guide steers toward."""
    words: Sequence[int] | None = None
    """What it may write beside the common tokens. None for any token."""


class Guide(Protocol):
    """Steers the search. `written` is [rows, tokens], with `NO_TOKEN` in front."""

    def penalize(self, scores: Scores, written: Tensor) -> None: ...

    def reward(self, scores: Scores, written: Tensor, wanted: Tensor) -> None:
        """Raises the scores of the `wanted` [rows, tokens] that are not yet written."""

    def dislikes(self, tokens: Tensor, scores: Tensor, written: Tensor) -> Tensor:
        """Which of each row's best next `tokens`, with these log-probabilities, to take only if no other is left."""


@torch.inference_mode()
def beam_search(
    model: Generator, requests: Sequence[Request], settings: Decoding, guide: Guide | None, repeat: Repeat | None = None
) -> list[list[Hypothesis]]:
    """Each source's finished hypotheses, best first. There are none if the model's output is not finite.

    With `repeat`, every product takes every step. Without, one that is done leaves the batch.
    """
    search = _Search(model, requests, settings, guide)
    if repeat:
        repeat(search.step, settings.max_tokens)
    else:
        for _ in range(settings.max_tokens):
            search.step()
            if not search.drop_done():
                break
    return search.results()


class _Search:
    def __init__(self, model: Generator, requests: Sequence[Request], settings: Decoding, guide: Guide | None) -> None:
        self.model, self.settings, self.guide = model, settings, guide
        width, steps = settings.width, settings.max_tokens
        self.beams = model.prefill([request.source for request in requests], width, steps)
        if words := [request.words for request in requests if request.words is not None]:
            self.beams.shortlist = model.shortlist(words)
        device = self.beams.live.device
        self.shortest = torch.tensor([request.min_tokens for request in requests], device=device)
        self.wanted = padded_rows([request.wanted for request in requests]).to(device)
        self.forced = torch.tensor([NO_TOKEN if model.bos is None else model.bos, *[NO_TOKEN] * (steps - 2), model.eos])
        self.forced = self.forced.to(device)
        self.divisors = torch.tensor([length**settings.length_penalty for length in range(1, steps + 1)], device=device)
        self.only_first = torch.tensor([0, *[_NEVER] * (2 * width - 1)], device=device)

        self.written = torch.full((len(requests), width, 1 + steps), NO_TOKEN, device=device)
        self.written[:, :, -1] = model.start
        self.totals = self.only_first[:width].repeat(len(requests), 1)
        self.finished, self.finished_scores = self.written.clone(), torch.full_like(self.totals, _NEVER)

    def step(self) -> None:
        width, products = self.settings.width, len(self.totals)
        values, tokens = self._candidates(self.written.flatten(0, 1))
        values = (self.totals.view(-1, 1) + values).nan_to_num_(_NEVER, _NEVER, _NEVER)
        values, picks = values.view(products, -1).topk(2 * width)
        parents, tokens = picks // (2 * width), tokens.view(products, -1).gather(1, picks)
        written = torch.cat([_picked(self.written, parents)[:, :, 1:], tokens[:, :, None]], dim=2)
        ended = tokens == self.model.eos
        self._finish(written[:, :width], values.where(ended, _NEVER)[:, :width])
        totals, picks = values.masked_fill(ended, _NEVER).topk(width)
        self.totals.copy_(totals)
        self.written.copy_(_picked(written, picks))
        self.beams.follow(parents.gather(1, picks))

    def drop_done(self) -> int:
        """Returns how many products go on."""
        going = self.finished_scores[self.beams.live, -1].isinf()
        if not going.all():
            self.beams.keep(going)
            self.totals, self.written = self.totals[going], self.written[going]
        return len(self.totals)

    def results(self) -> list[list[Hypothesis]]:
        return [
            [
                Hypothesis(score, row[row.count(NO_TOKEN) + 1 :])
                for score, row in zip(*own, strict=True)
                if score > _NEVER
            ]
            for own in zip(self.finished_scores.tolist(), self.finished.tolist(), strict=True)
        ]

    def _candidates(self, written: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's best next tokens and their log-probabilities."""
        beams, guide = self.beams, self.guide
        products = beams.live[:, None].expand_as(self.totals).flatten()
        scores = Scores(self.model.step(beams, written[:, -1]), beams.shortlist, products)
        scores.add(self.model.eos, torch.where(self.shortest[products] > beams.position, _NEVER, 0.0))
        _block_repeats(scores, written, self.settings.no_repeat_ngram)
        if guide:
            if self.wanted.numel():
                guide.reward(scores, written, self.wanted[products])
            guide.penalize(scores, written)
        values, tokens = scores.top(2 * self.settings.width)
        if guide:
            values -= _LAST_RESORT * guide.dislikes(tokens, values, written)
        forced = self.forced[beams.position]
        return values.where(forced == NO_TOKEN, self.only_first), tokens.where(forced == NO_TOKEN, forced)

    def _finish(self, written: Tensor, totals: Tensor) -> None:
        """A product is done once it has a hypothesis for each beam, and then takes no more."""
        live = self.beams.live
        earlier = self.finished_scores[live]
        new = (totals / self.divisors[self.beams.position]).where(earlier[:, -1:].isinf(), _NEVER)
        scores, picks = torch.cat([earlier, new], dim=1).topk(self.settings.width)
        self.finished_scores.index_copy_(0, live, scores)
        self.finished.index_copy_(0, live, _picked(torch.cat([self.finished[live], written], dim=1), picks))


def _picked(written: Tensor, beams: Tensor) -> Tensor:
    return written.take_along_dim(beams[:, :, None], dim=1)


def _block_repeats(scores: Scores, written: Tensor, size: int) -> None:
    if 0 < size <= written.shape[1]:
        grams = written.unfold(1, size, 1)
        repeats = (grams[:, :, :-1] == written[:, None, written.shape[1] - size + 1 :]).all(-1)
        scores.add_to_each(grams[:, :, -1].where(repeats, NO_TOKEN), _NEVER)
