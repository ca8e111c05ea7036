"""The task of predicting word-projected AMR graphs, with an adapter on BART's encoder."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from revsum.config import Stage
from revsum.models.parser import Edges, word_segment
from revsum.opinions.graphs import RELATIONS, Graph
from revsum.training.adapting import Adapting
from revsum.training.batches import encoded
from revsum.training.job import Job
from revsum.training.lessons import Course, by_text

_SENTENCES_TOGETHER = 10
_EDGE_WEIGHT = 2.0  # so that an edge is taken from a probability of about a third


class Parsing(Adapting):
    def __init__(self, job: Job, device: torch.device) -> None:
        super().__init__(job, device)
        self.model.get_decoder().requires_grad_(False)

    def added(self) -> nn.Module:
        return Edges(self.shape)

    def lessons(self, stage: Stage) -> tuple[Course, list[list[Graph]]]:
        learnt, validation = self.job.to_learn(stage.data, Graph), self.job.config.train.validation
        groups = by_text(learnt, _SENTENCES_TOGETHER)
        return Course(groups, ()), by_text(self.job.of_kind(validation, Graph), _SENTENCES_TOGETHER)

    def loss(self, graphs: Sequence[Graph]) -> tuple[Tensor, int]:
        """By word."""
        segments, firsts = zip(*(word_segment(graph.words, self.layout) for graph in graphs), strict=True)
        states, losses = encoded(self.model.get_encoder(), segments)[0].split([*map(len, segments)]), []
        for graph, own, words in zip(graphs, states, firsts, strict=True):
            edges, relations = (logits.float() for logits in self.model.added(own[words]))
            labels = torch.full_like(edges, -1, dtype=torch.long)
            for source, name, target in graph.word_edges():
                labels[source : source + 1, target : target + 1] = RELATIONS.index(name)
            weight, has_edge = edges.new_tensor(_EDGE_WEIGHT), labels >= 0
            losses += [
                binary_cross_entropy_with_logits(edges, has_edge.float(), pos_weight=weight, reduction="sum"),
                cross_entropy(relations[has_edge], labels[has_edge], reduction="sum"),
            ]
        return torch.stack(losses).sum(), sum(map(len, firsts))
