"""Scores a model of sentiment against labelled aspects, or a parser against graphs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from revsum.config import Config
from revsum.evaluation.graphs import edge_scores, read_graphs
from revsum.evaluation.opinions import accuracy, read_opinions
from revsum.inference.checker import Checker
from revsum.inference.parser import Parser
from revsum.inference.templates import Templates


def score(task: str, gold: Path, graph_files: Sequence[Path], config: Config) -> dict[str, Any]:
    name = config.model.name
    if task == "parser":
        graphs = read_graphs(gold)
        return {"graphs": len(graphs), **edge_scores(Parser(name, config)([graph.words for graph in graphs]), graphs)}
    opinions = read_opinions(gold)
    pairs, counts = [(one.text, one.aspect) for one in opinions], {}
    if task == "checker":
        own = config.model_copy(update={"checks": config.checks.model_copy(update={"model": name})})
        found = Checker(own).polarities(pairs)
    else:
        model = Templates(name, config, [graph for file in graph_files for graph in read_graphs(file)])
        found = model.polarities(pairs, [one.graph for one in opinions])
        counts = {"graphs": dict(model.graphs.counts)} if model.graphs else {}
    return accuracy([polarity for polarity, _ in found], opinions) | counts


def describe(result: dict[str, Any]) -> str:
    if "labelled_f1" in result:
        return "{graphs} graphs: edge F1 {labelled_f1} labelled, {unlabelled_f1} unlabelled".format(**result)
    rows = {"Accuracy": result, **{f"  {name}": row for name, row in result["by_category"].items()}}
    lines = [f"{name:17}{row['accuracy']:6.2f}  of {row['pairs']}" for name, row in rows.items()]
    return "\n".join([*lines, *([describe_graphs(result["graphs"])] if "graphs" in result else [])])


def describe_graphs(counts: Mapping[str, int]) -> str:
    return "Sentences' graphs: {given} given, {parsed} from the parser, {none} with none (text alone)".format(**counts)
