"""Batched beam search. With no guide, it picks the tokens that transformers does with `early_stopping=True`."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from revsum.config import Decoding
from revsum.models.interfaces import VOCABULARY_BLOCK, Generator, Source

_NEVER = -torch.inf
_LAST_RESORT = 1000.0  # finite, so that a search lives on where a guide dislikes every token


class Hypothesis(NamedTuple):
    score: float
    tokens: list[int]


class Request(NamedTuple):
    source: Source
    min_tokens: int = 0
    wanted: Sequence[int] = ()
    """Tokens that a guide steers toward."""


class Guide(Protocol):
    """Steers the search. `written` is [rows, tokens so far], and scores are log-probabilities."""

    def penalize(self, scores: Tensor, written: Tensor) -> None:
        """Lowers some of the scores [rows, vocabulary], in place."""

    def reward(self, scores: Tensor, written: Tensor, wanted: Tensor) -> None:
        """Raises the scores of the `wanted` [rows, tokens] that are not yet written, in place."""

    def dislikes(self, tokens: Tensor, scores: Tensor, written: Tensor) -> Tensor:
        """Which of each row's best next `tokens` to take only if no other is left."""


@torch.inference_mode()
def beam_search(
    model: Generator, requests: Sequence[Request], settings: Decoding, guide: Guide | None
) -> list[list[Hypothesis]]:
    """Each source's finished hypotheses, best first. There are none if the model's output is not finite."""
    width, sources = settings.beams, [request.source for request in requests]
    beams = model.prefill(sources, width, settings.max_tokens)
    device = beams.live.device
    shortest = torch.tensor([request.min_tokens for request in requests], device=device)
    wanted = pad_sequence([torch.tensor(r.wanted, dtype=torch.long) for r in requests], True, -1).to(device)
    written = torch.full((len(sources), width, 1), model.start, device=device)
    totals = torch.full((len(sources), width), _NEVER, device=device)
    totals[:, 0] = 0
    finished: list[list[Hypothesis]] = [[] for _ in sources]
    for length in range(1, settings.max_tokens + 1):
        rows = written.flatten(0, 1)
        scores = model.step(beams, rows[:, -1]).log_softmax(-1, dtype=torch.float32)
        if (forced := {1: model.bos, settings.max_tokens: model.eos}.get(length)) is not None:
            scores.fill_(_NEVER)[:, forced] = 0
            values, tokens = _top(scores, 2 * width)
        else:
            too_short = (shortest[beams.live] >= length).repeat_interleave(width)
            scores[:, model.eos].masked_fill_(too_short, _NEVER)
            if guide and wanted.numel():
                guide.reward(scores, rows, wanted[beams.live].repeat_interleave(width, dim=0))
            values, tokens = _allowed(scores, rows, settings, guide)
        values = (totals.view(-1, 1) + values).nan_to_num_(_NEVER, _NEVER, _NEVER)
        values, picks = values.view(len(totals), -1).topk(2 * width)
        parents, tokens = picks // (2 * width), tokens.view(len(totals), -1).gather(1, picks)
        written = torch.cat([written.take_along_dim(parents[:, :, None], dim=1), tokens[:, :, None]], dim=2)

        ended, live = tokens == model.eos, beams.live.tolist()
        for row, rank in (ended & values.isfinite())[:, :width].nonzero().tolist():
            score = values[row, rank].item() / length**settings.length_penalty
            finished[live[row]].append(Hypothesis(score, written[row, rank, 1:].tolist()))
        keep = [row for row, product in enumerate(live) if len(finished[product]) < width]
        if not keep or length == settings.max_tokens:
            break
        totals, picks = values.masked_fill(ended, _NEVER).topk(width)
        written = written.take_along_dim(picks[:, :, None], dim=1)
        kept = torch.tensor(keep, device=device) if len(keep) < len(live) else None
        beams.follow(parents.gather(1, picks), kept)
        if kept is not None:
            totals, written = totals[kept], written[kept]
    return [sorted(hypotheses, reverse=True)[:width] for hypotheses in finished]


def _allowed(scores: Tensor, written: Tensor, settings: Decoding, guide: Guide | None) -> tuple[Tensor, Tensor]:
    _block_repeats(scores, written, settings.no_repeat_ngram)
    if guide:
        guide.penalize(scores, written)
    values, tokens = _top(scores, 2 * settings.beams)
    if guide:
        values -= _LAST_RESORT * guide.dislikes(tokens, values, written)
    return values, tokens


def _block_repeats(scores: Tensor, written: Tensor, size: int) -> None:
    if 0 < size <= written.shape[1]:
        grams = written.unfold(1, size, 1)
        repeats = (grams[:, :, :-1] == written[:, None, written.shape[1] - size + 1 :]).all(-1)
        scores.scatter_(1, grams[:, :, -1].where(repeats, scores.shape[1] - 1), _NEVER)


def _top(scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`topk`, in a fraction of its time: the best tokens all lie in the blocks with the best maxima."""
    blocks = scores.view(len(scores), -1, VOCABULARY_BLOCK)
    best = blocks.amax(-1).topk(min(count, blocks.shape[1])).indices
    values, places = blocks.gather(1, best[:, :, None].expand(-1, -1, VOCABULARY_BLOCK)).flatten(1).topk(count)
    return values, best.gather(1, places // VOCABULARY_BLOCK) * VOCABULARY_BLOCK + places % VOCABULARY_BLOCK
