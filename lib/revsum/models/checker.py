"""The checker: three small encoders of sentences that share their embeddings, and the heads on them.

One finds evidence, one tells sentiment and contradiction, and one alerts.
Sharing an encoder made evidence worse.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import torch
from safetensors.torch import load, save
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.functional import normalize

from revsum.opinions.hazards import KINDS
from revsum.opinions.input_format import Segment
from revsum.opinions.polarity import POLARITIES
from revsum.opinions.words import Span

SUPPORTS, CONTRADICTS = 0, 1
ENCODERS = OPINIONS, EVIDENCE, ALERTS = "opinions", "evidence", "alerts"
EMBEDDINGS = f"{OPINIONS}.embed_tokens.weight"
TOKENS = 128
_SCALES = ".scales"


class Encoded(NamedTuple):
    states: Tensor  # [tokens, width]
    offsets: Tensor  # [tokens, 2], in characters

    def within(self, span: Span) -> Tensor:
        """Which tokens the span touches; all of them if it lies past what was read."""
        inside = (self.offsets[:, 0] < span[1]) & (self.offsets[:, 1] > span[0])
        return inside | ~inside.any()


def open_tokenizer(content: bytes) -> Tokenizer:
    tokenizer = Tokenizer.from_buffer(content)
    tokenizer.no_padding()
    tokenizer.enable_truncation(TOKENS)
    tokenizer.encode_special_tokens = True  # "[SEP]" in a review is text
    return tokenizer


def encode(
    texts: Iterable[str], tokenizer: Tokenizer, encoder: Callable[[list[Segment]], Tensor]
) -> dict[str, Encoded]:
    if not (found := {text: tokenizer.encode(text) for text in dict.fromkeys(texts)}):
        return {}
    states = encoder([tokens.ids for tokens in found.values()]).split([len(tokens) for tokens in found.values()])
    return {
        text: Encoded(own, torch.tensor(tokens.offsets).to(own.device))
        for (text, tokens), own in zip(found.items(), states, strict=True)
    }


class Judge(nn.Module):
    """Late interaction: each token of a claim meets its nearest in a review, and the claim takes a learnt mean."""

    def __init__(self, width: int, compares: bool) -> None:
        """One that `compares` the two states, beyond their cosine, also answers whether a review contradicts."""
        super().__init__()
        self.pace = 1 if compares else 20  # how much faster than its encoder it learns
        self.likeness = nn.Parameter(torch.tensor([[1.0, 0.0], [-0.5, -0.1]])[:, : 1 + compares] / self.pace)
        self.comparison = nn.Sequential(nn.Linear(2 * width, 64), nn.GELU(), nn.Linear(64, 2)) if compares else None
        self.weight = nn.Linear(width, 1)
        if not compares:
            nn.init.zeros_(self.weight.weight)

    def forward(self, claims: Sequence[tuple[Encoded, Span]], reviews: Sequence[Sequence[Encoded]]) -> Tensor:
        """Logits [claims, reviews, questions], from spans of sentences and the passages of each review."""
        sentences = list({id(sentence): sentence for sentence, _ in claims}.values())
        states = torch.cat([sentence.states for sentence in sentences])
        tokens, nearest = normalize(states), []
        for passages in reviews:
            theirs = normalize(torch.cat([passage.states for passage in passages]))
            nearest.append(theirs[(tokens @ theirs.T).argmax(1)])
        met, width = torch.stack(nearest), states.shape[1]
        product = tokens * met
        verdicts = 10 * self.pace * (product.sum(-1, keepdim=True) * self.likeness[0] + self.likeness[1])
        if self.comparison:
            verdicts = verdicts + 4 * self.comparison(torch.cat([product * width / 2, (tokens - met) * width**0.5], -1))
        inside = [torch.cat([one.within(span) & (one is own) for one in sentences]) for own, span in claims]
        shares = (2 * self.pace * self.weight(states).T).where(torch.stack(inside), -torch.inf).softmax(-1)
        return torch.einsum("ct,rtv->crv", shares, verdicts)


class Heads(nn.Module):
    """`support` is on the encoder of evidence, `hazard` on that of alerts, and the rest on that of opinions."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stance = Judge(width, compares=True)
        self.polarity = nn.Sequential(nn.Linear(2 * width, 256), nn.GELU(), nn.Linear(256, len(POLARITIES)))
        self.hazard = nn.Linear(width, 1 + len(KINDS))
        self.support = Judge(width, compares=False)

    def polarities(self, aspects: Sequence[tuple[Encoded, Span]]) -> Tensor:
        pooled = [torch.cat([text.states[text.within(span)].mean(0), text.states.mean(0)]) for text, span in aspects]
        return torch.as_tensor(3 * self.polarity(torch.stack(pooled)))

    def hazards(self, texts: Sequence[Encoded]) -> Tensor:
        """Logits of no hazard, and then of each kind."""
        return torch.as_tensor(4 * self.hazard(torch.stack([text.states.mean(0) for text in texts])))


def packed(weights: Mapping[str, Tensor]) -> bytes:
    """The encoders' matrices go as int8 with a scale a row, which halves the package."""
    stored = {name: weight.detach().float().cpu() for name, weight in weights.items()}
    for name in ENCODERS[1:]:
        del stored[f"{name}.embed_tokens.weight"]
    for name in [name for name in stored if name.startswith(ENCODERS) and stored[name].dim() == 2]:
        stored[name + _SCALES] = scales = stored[name].abs().amax(1, keepdim=True) / 127 + 1e-12
        stored[name] = (stored[name] / scales).round().to(torch.int8)
    return save(stored)


def unpacked(content: bytes) -> dict[str, Tensor]:
    """In format version 1 the encoder of opinions also tells alerts."""
    stored = load(content)
    weights = {name: value * stored.get(name + _SCALES, 1.0) for name, value in stored.items() if _SCALES not in name}
    in_version_1 = {name.replace(OPINIONS, ALERTS): weights[name] for name in weights if name.startswith(OPINIONS)}
    return in_version_1 | weights
