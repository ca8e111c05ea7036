"""Aspect sentiment by generation: BART scores one filled template for each polarity, perhaps with an AMR graph."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

from revsum.config import Config
from revsum.engine.runner import Runner
from revsum.errors import ModelError
from revsum.inference.checker import likeliest
from revsum.inference.parser import Graphs
from revsum.models import store
from revsum.models.encoder_decoder import EncoderDecoder
from revsum.models.graph import GraphLayers, GraphReader
from revsum.models.interfaces import Aside
from revsum.models.weights import open_model
from revsum.opinions.cleaning import clean
from revsum.opinions.graphs import Graph
from revsum.opinions.polarity import POLARITIES, excerpt, template


class Templates:
    def __init__(self, name: str, config: Config, known: Iterable[Graph] = ()) -> None:
        """Graphs that are `known` spare the parser their sentences."""
        shape, weights, self.layout = open_model(store.read_adapter(name, "sentiment"), config.checks.base)
        self.runner = Runner(shape, weights, config.engine)
        self._layers = weights.added(GraphLayers(shape), self.runner.ops) if weights.has_added else None
        self.graphs = Graphs(config, known) if self._layers else None

    def polarities(
        self, pairs: Sequence[tuple[str, str]], given: Sequence[Graph | None] = ()
    ) -> list[tuple[str, float]]:
        """For each text and aspect, the likeliest polarity and its probability."""
        return likeliest(self.probabilities(pairs, given)) if pairs else []

    def probabilities(self, pairs: Sequence[tuple[str, str]], given: Sequence[Graph | None] = ()) -> Tensor:
        """[pairs, polarities]."""
        pairs = [(excerpt(clean(text), aspect), aspect) for text, aspect in pairs]
        if not self.graphs:
            return self._scores(pairs, None)
        graphs = self.graphs([text for text, _ in pairs], given)
        return self._scores(pairs, lambda batch: self._reader([graphs[index] for index in batch]))

    def attention(self, text: str, aspect: str, given: Graph | None = None) -> tuple[Graph, list[float]]:
        """The sentence's graph, and each node's weight as the polarity is written: the mean over layers and heads."""
        if not self.graphs:
            raise ModelError("This model was trained without train.graph, so it attends to no graph.")
        (graph,) = self.graphs([text], [given])
        reader = self._reader([graph])
        self._scores([(text, aspect)], lambda _: reader)
        return graph, torch.cat(list(reader.weights.values())).mean(0).tolist()[: len(graph.nodes)]

    def _scores(self, pairs: Sequence[tuple[str, str]], aside: Callable[[list[int]], Aside] | None) -> Tensor:
        sources = [self.layout.source([text]) for text, _ in pairs]
        prompts = [self.layout.target(template(aspect))[:-1] for _, aspect in pairs]
        logits = self.runner.next_logits(sources, prompts, self.layout.first_tokens(POLARITIES), aside)
        return torch.stack(logits).double().softmax(-1)

    def _reader(self, graphs: Sequence[Graph]) -> GraphReader:
        model = self.runner.model
        assert self._layers
        assert isinstance(model, EncoderDecoder)
        nodes, real = self._layers(graphs, self.layout.spelt, model.encoder.embeddings)
        return GraphReader(self._layers, nodes, real, torch.arange(len(graphs)))
