"""The task of completing "The sentiment polarity of food is ...", with an adapter on BART (Liu et al., 2021).

With `train.graph` the decoder also reads each sentence's AMR graph (Tran, 2023).
"""

import contextlib
import functools
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from revsum.config import Stage
from revsum.errors import ModelError
from revsum.evaluation.opinions import Opinion
from revsum.models.cross_attention import hooked
from revsum.models.graph import GraphLayers, GraphReader
from revsum.opinions.cleaning import clean
from revsum.opinions.graphs import Graph
from revsum.opinions.polarity import POLARITIES, template
from revsum.training import regularisers
from revsum.training.adapting import Adapting
from revsum.training.augmenting import contrasted, corrupted
from revsum.training.batches import Product, Target, decoded, owners, summed_loss
from revsum.training.lessons import Course, by_text

_SENTENCES_TOGETHER = 10


class Sentences(NamedTuple):
    opinions: list[Opinion]
    stage: Stage | None = None
    """None in validation."""


class _Seen(NamedTuple):
    """Of one pass of the decoder: its view of the graphs, and each layer's queries and keys of the words."""

    reader: GraphReader
    queries: list[Tensor]
    keys: list[Tensor]


class Sentiment(Adapting):
    def added(self) -> nn.Module | None:
        return GraphLayers(self.shape) if self.job.config.train.graph else None

    def lessons(self, stage: Stage) -> tuple[Course, list[Sentences]]:
        learnt = self.job.to_learn(stage.data, Opinion)
        if stage.denoise:
            return Course(_groups(list({one.key: one for one in learnt}.values()), stage), ()), []
        return Course(_groups(learnt, stage), ()), _groups(self.job.of_kind(self.job.config.train.validation, Opinion))

    def loss(self, group: Sentences) -> tuple[Tensor, int]:
        opinions, stage, chance = *group, random.Random(torch.initial_seed())  # which the loop sets for each group
        if stage and stage.denoise:
            return self._denoising_loss(opinions, chance)
        return self._polarity_loss(contrasted(opinions, chance) if stage and stage.contrast else opinions)

    def logits(self, opinions: Sequence[Opinion]) -> tuple[Tensor, Tensor]:
        """Of the three filled templates, which differ in their last word alone; and each opinion's regularisers."""
        graphs = {one.text: one.graph or Graph() for one in opinions}
        targets = [Target(self.layout.target(template(one.aspect)), [[*graphs].index(one.text)]) for one in opinions]
        product, answers = Product(self.layout.source([*graphs]), targets), self.layout.first_tokens(POLARITIES)
        last = torch.tensor([len(target.tokens) for target in targets]).cumsum(0) - 1
        with self._reading([*graphs.values()], product) as seen:
            hidden = decoded(self.model, product)[last]
        logits = (hidden @ self.model.lm_head.weight[answers].T).float() + self.model.final_logits_bias[:, answers]
        return logits, self._regularisers(seen, opinions, product, last) if seen else logits.new_zeros(len(opinions))

    def _polarity_loss(self, opinions: Sequence[Opinion]) -> tuple[Tensor, int]:
        logits, penalties = self.logits(opinions)
        labels = torch.tensor([POLARITIES.index(one.polarity) for one in opinions], device=logits.device)
        return cross_entropy(logits, labels, reduction="sum") + self.model.training * penalties.sum(), len(labels)

    def _denoising_loss(self, opinions: Sequence[Opinion], chance: random.Random) -> tuple[Tensor, int]:
        """The graph is that of the whole sentence, so the new layers learn to supply what the noise took."""
        if (mask := self.layout.tokenizer.token_to_id("<mask>")) is None:
            raise ModelError("Denoising needs a base whose tokenizer has a <mask>.")
        whole = self.layout.source([one.text for one in opinions])
        targets = [Target(segment, [index]) for index, segment in enumerate(whole)]
        product = Product([corrupted(segment, mask, chance) for segment in whole], targets)
        with self._reading([one.graph or Graph() for one in opinions], product):
            return summed_loss(self.model, product)

    @contextlib.contextmanager
    def _reading(self, graphs: Sequence[Graph], product: Product) -> Iterator[_Seen | None]:
        if not self.job.config.train.graph:
            yield None
            return
        layers, targets = self.model.added, product.targets
        rows = torch.tensor([target.reads[0] for target in targets])[owners([target.tokens for target in targets])]
        nodes, real = layers(graphs, self.layout.spelt, self.model.lm_head.weight.detach())
        seen, hooks = _Seen(GraphReader(layers, nodes, real, rows), [], []), list[Any]()
        for index, layer in enumerate(self.model.get_decoder().layers):
            hooks += [(layer.encoder_attn.q_proj, seen.queries.append), (layer.encoder_attn.k_proj, seen.keys.append)]
            hooks += [(layer.encoder_attn_layer_norm, functools.partial(seen.reader, index))]
        with hooked(hooks):
            yield seen

    def _regularisers(self, seen: _Seen, opinions: Sequence[Opinion], product: Product, last: Tensor) -> Tensor:
        settings = self.job.config.train.graph
        assert settings
        on_nodes = torch.stack([weights[last] for weights in seen.reader.weights.values()]).float()
        visible = torch.tensor([target.reads for target in product.targets]) == owners(product.segments)
        aligned = torch.zeros(*on_nodes.shape[1:], visible.shape[1], dtype=torch.bool)
        for own, columns, one in zip(aligned, visible, opinions, strict=True):
            if one.graph and one.graph.nodes:
                text = clean(one.text)
                own[: len(one.graph.nodes), columns] = torch.tensor(one.graph.aligned(text, self.layout.offsets(text)))
        on_tokens = [
            regularisers.word_attention(q[0, last], k[0], self.shape.heads, visible.to(q.device))
            for q, k in zip(seen.queries, seen.keys, strict=True)
        ]
        pull = regularisers.identical(on_nodes, torch.stack(on_tokens).float(), aligned.to(on_nodes.device))
        return settings.identical * pull + settings.entropy * regularisers.entropy(on_nodes)


def _groups(opinions: Sequence[Opinion], stage: Stage | None = None) -> list[Sentences]:
    return [Sentences(group, stage) for group in by_text(opinions, _SENTENCES_TOGETHER)]
