"""The layers that let BART read an AMR graph: a graph attention network, and a cross-attention for each layer."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import elu, embedding_bag, layer_norm, leaky_relu

from revsum.models.cross_attention import HEADS, CrossAttention, masked_softmax
from revsum.models.shape import Shape
from revsum.opinions.graphs import RELATIONS, Graph
from revsum.opinions.input_format import Segment

_WIDTH, _DEPTH = 128, 2  # stored adapters have these
_LINKS = 2 + 2 * len(RELATIONS)  # none, a node's to itself, and each relation either way


class _GraphAttention(nn.Module):
    """Veličković et al. (2018), with the relation added to both the score and the message."""

    def __init__(self) -> None:
        super().__init__()
        self.message, self.scores = nn.Linear(_WIDTH, _WIDTH), nn.Linear(_WIDTH, 2 * HEADS)
        self.link_score = nn.Parameter(torch.zeros(_LINKS, HEADS))
        self.link_message = nn.Parameter(0.3 * torch.randn(HEADS, _LINKS, _WIDTH // HEADS))

    def forward(self, nodes: Tensor, links: Tensor) -> Tensor:
        """nodes is [graphs, nodes, width], and links [graphs, nodes, nodes]."""
        own, other = self.scores(nodes).mT.chunk(2, dim=1)
        scores = own[..., None] + other[:, :, None] + self.link_score[links].permute(0, 3, 1, 2)
        weights = masked_softmax(leaky_relu(scores, 0.2), links[:, None] > 0)
        by_link = weights.new_zeros(*own.shape, _LINKS).scatter_add(-1, links[:, None].expand_as(weights), weights)
        messages = self.message(nodes).unflatten(-1, (HEADS, -1)).transpose(1, 2)
        heard = weights @ messages + by_link @ self.link_message
        return layer_norm(nodes + elu(heard.transpose(1, 2).flatten(2)), (_WIDTH,))


class GraphLayers(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.concept = nn.Linear(shape.width, _WIDTH)
        self.network = nn.ModuleList(_GraphAttention() for _ in range(_DEPTH))
        self.cross = nn.ModuleList(CrossAttention(shape.width, _WIDTH, _WIDTH) for _ in range(shape.decoder_layers))

    def forward(
        self, graphs: Sequence[Graph], spelt: Callable[[str], Segment], embeddings: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The states [graphs, most nodes, width], and which are real. A node starts from its concept's tokens."""
        links = _links(graphs).to(embeddings.device)
        real = links.diagonal(dim1=1, dim2=2) > 0
        concepts = [spelt(node.concept) for graph in graphs for node in graph.nodes]
        tokens = links.new_tensor([token for concept in concepts for token in concept])
        starts = links.new_tensor([0, *map(len, concepts)]).cumsum(0)[:-1]
        nodes = self.concept.weight.new_zeros(*real.shape, embeddings.shape[1])
        nodes[real] = embedding_bag(tokens, embeddings, starts).to(nodes.dtype)
        nodes = self.concept(layer_norm(nodes, nodes.shape[-1:]))
        for layer in self.network:
            nodes = layer(nodes, links)
        return nodes, real


class GraphReader:
    """A decoder's view of some graphs, in which each row reads the graph that `owners` names."""

    def __init__(self, layers: GraphLayers, nodes: Tensor, real: Tensor, owners: Tensor) -> None:
        self._cross, self.real = layers.cross, real[owners]
        self._memory = [cross.remember(nodes)[owners] for cross in self._cross]  # type: ignore[operator]
        self.weights: dict[int, Tensor] = {}
        """Of each layer's latest attention, [rows, most nodes]."""

    def __call__(self, layer: int, x: Tensor) -> Tensor:
        updated, weights = self._cross[layer](x.reshape(-1, 1, x.shape[-1]), self._memory[layer], self.real)
        self.weights[layer] = weights[:, 0]
        return torch.as_tensor(updated).view_as(x)


def _links(graphs: Sequence[Graph]) -> Tensor:
    most = max(1, *(len(graph.nodes) for graph in graphs))
    links = torch.zeros(len(graphs), most, most, dtype=torch.long)
    for own, graph in zip(links.numpy(), graphs, strict=True):
        own[range(len(graph.nodes)), range(len(graph.nodes))] = 1
        for source, name, target in graph.edges:
            own[source, target], own[target, source] = 2 + 2 * RELATIONS.index(name), 3 + 2 * RELATIONS.index(name)
    return links
