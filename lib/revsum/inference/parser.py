"""Where a sentence's AMR graph comes from: the user, a file, or a parser."""

import functools
import itertools
import pkgutil
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import torch

from revsum.config import Config
from revsum.engine.runner import arithmetic
from revsum.errors import ConfigError, ModelError
from revsum.evaluation.graphs import from_penman
from revsum.models import store
from revsum.models.encoder_decoder import Encoder, runs
from revsum.models.parser import Edges, word_segment
from revsum.models.weights import open_model
from revsum.opinions.cleaning import clean
from revsum.opinions.graphs import RELATIONS, Graph, projected, treebank_words
from revsum.opinions.words import letters

GIVEN, PARSED, NONE = "given", "parsed", "none"
Parse = Callable[[list[str]], Sequence[Graph | None]]


class Parser:
    """Predicted AMR: which words the concepts lie on, and their relations."""

    def __init__(self, name: str, config: Config) -> None:
        shape, weights, self._layout = open_model(store.read_adapter(name, "parser"), config.checks.base)
        self._ops, _ = arithmetic(shape, config.engine)
        self._encoder = Encoder(shape, weights, "encoder", weights.embeddings(), self._ops)
        self._edges = weights.added(Edges(shape), self._ops)

    @torch.inference_mode()
    def __call__(self, sentences: Sequence[Sequence[str]]) -> list[Graph]:
        """Takes the words of each."""
        read, graphs = [word_segment(words, self._layout) for words in sentences], []
        for part in runs([len(segment) for segment, _ in read], self._ops.encoder_tokens) if read else ():
            segments = [segment for segment, _ in read[part]]
            states = self._encoder(segments).to(self._edges.out.weight.dtype).split([*map(len, segments)])
            for words, (_, firsts), own in zip(sentences[part], read[part], states, strict=True):
                edges, relations = self._edges(own[firsts])
                pairs = zip((edges > 0).nonzero().tolist(), relations[edges > 0].argmax(-1).tolist(), strict=True)
                graphs.append(projected(words, [(a, RELATIONS[name], b) for (a, b), name in pairs]))
        return graphs


class Graphs:
    def __init__(self, config: Config, known: Iterable[Graph] = ()) -> None:
        self._config, self._known = config, {graph.key: graph for graph in known}
        self.counts = Counter(dict.fromkeys((GIVEN, PARSED, NONE), 0))
        """Of the sentences of each call, by where their graphs came from."""

    def __call__(self, texts: Sequence[str], given: Sequence[Graph | None]) -> list[Graph]:
        """A graph of other words than a model reads, such as a masked detail, is not used. With none, it is empty."""
        asked = [
            (text, own if own and own.key == letters(text) else self._known.get(letters(text)))
            for text, own in itertools.zip_longest(map(clean, texts), given)
        ]
        missing = [*dict.fromkeys(text for text, graph in asked if not graph)] if self._config.checks.parser else []
        parsed = dict(zip(missing, self._parse(missing), strict=True)) if missing else {}
        graphs = {(text, own): own or parsed.get(text) or Graph() for text, own in asked}
        self.counts.update(NONE if not graph.nodes else GIVEN if own else PARSED for (_, own), graph in graphs.items())
        return [graphs[key] for key in asked]

    @functools.cached_property
    def _parse(self) -> Parse:
        name = str(self._config.checks.parser)
        if not store.names_a_function(name):
            parser = Parser(name, self._config)
            return lambda texts: parser([treebank_words(text) for text in texts])
        try:
            function = pkgutil.resolve_name(name)
        except (ImportError, AttributeError) as error:
            raise ConfigError(f"Cannot import the parser {name}: {error}.") from None

        def parse(texts: list[str]) -> list[Graph | None]:
            if len(found := list(function(texts))) != len(texts):
                raise ModelError(f"The parser {name} gave {len(found)} graphs for {len(texts)} sentences.")
            return [
                from_penman(graph, f"What {name} gave for '{text[:80]}'", text) if graph else None
                for graph, text in zip(found, texts, strict=True)
            ]

        return parse
