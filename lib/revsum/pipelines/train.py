"""Trains an adapter by a recipe, on one process or several, and writes it to a folder or an S3 prefix."""

import itertools
import sys
from dataclasses import replace
from pathlib import Path

from revsum.config import Config, Selection, Stage
from revsum.errors import ConfigError
from revsum.evaluation.gold import Example, read_gold
from revsum.evaluation.graphs import read_graphs
from revsum.evaluation.opinions import Opinion, read_opinions
from revsum.inference.parser import Graphs
from revsum.opinions.selection import select
from revsum.pipelines.accuracy import describe_graphs
from revsum.publishing.pairs import LEXICON, PairFolder
from revsum.storage import S3_SCHEMES, Location, locate
from revsum.training import recipes
from revsum.training.job import Job, Records

_BUILT_PAIRS = "_pairs"


def train(data: Path, uri: str, config: Config) -> Location:
    output, stages = locate(uri), _stages(data, config)
    files = {*config.train.validation, *config.train.held_out, *(file for stage in stages for file in stage.data)}
    records = {file: _read(data / file, config) for file in sorted(files)}
    known = [
        graph for file in (config.train.graph.files if config.train.graph else ()) for graph in read_graphs(data / file)
    ]
    with output.lock():
        output.check_writable()  # now, not after an hour of training
        if config.train.graph:
            read = {*config.train.validation, *(file for stage in stages for file in stage.data)}
            records |= _with_graphs({file: records[file] for file in sorted(read)}, Graphs(config, known))
        job = Job(config, stages, data, records, _pairs(data, stages, output, config), output)
        if config.train.processes > 1:
            from revsum.spark.distributor import distribute

            distribute(job)
        else:
            recipes.train(job)
        # An adapter gets passed around, and the pairs are reviews.
        output.delete([f"{_BUILT_PAIRS}/{name}" for name in (output / _BUILT_PAIRS).files()])
    return output


def _read(file: Path, config: Config) -> Records:
    if (task := config.train.task) == "summaries":
        return [_as_read(example, config.selection) for example in read_gold(file)]
    if task == "checker" and ".jsonl" in file.suffixes:
        return read_gold(file)
    return read_graphs(file) if task == "parser" and ".xml" not in file.suffixes else read_opinions(file)


def _as_read(example: Example, settings: Selection) -> Example:
    """Of more reviews than a summary is written from, those that the job would select."""
    if len(example.reviews) <= settings.max_reviews:
        return example
    texts = select(example.reviews, settings)[1].texts or example.texts[: settings.max_reviews]
    return replace(example, reviews=[{"text": text} for text in texts], support=[])


def _with_graphs(records: dict[str, Records], graphs: Graphs) -> dict[str, Records]:
    opinions = [one for own in records.values() for one in own if isinstance(one, Opinion)]
    found = graphs([one.text for one in opinions], [one.graph for one in opinions])
    print(describe_graphs(graphs.counts), file=sys.stderr)
    joined = (one._replace(graph=graph) for one, graph in zip(opinions, found, strict=True))
    return {file: list(itertools.islice(joined, len(own))) for file, own in records.items()}


def _stages(data: Path, config: Config) -> list[Stage]:
    stages = []
    for stage in config.train.stages:
        if stage.optional and (missing := [file for file in stage.data if not (data / file).exists()]):
            print(f"Skipping the optional stage {stage.name}: there is no {data / missing[0]}.", file=sys.stderr)
        else:
            stages.append(stage)
    if not stages:
        raise ConfigError("There is nothing to train: give --config a recipe with train.stages.")
    return stages


def _pairs(data: Path, stages: list[Stage], output: Location, config: Config) -> PairFolder | None:
    """The recipe's own pairs if they are there, or else pairs built from its reviews."""
    settings = config.train

    def under_data(path: str) -> str:
        return path if path.startswith(S3_SCHEMES) else str(data.resolve() / path)

    if settings.pairs:
        given = PairFolder(locate(under_data(settings.pairs)))
        if not settings.reviews or (given.root / LEXICON).read() is not None:
            return given
    if settings.reviews:
        from revsum.pipelines.pairs import make_pairs

        by_columns: dict[object, list[str]] = {}
        for reviews in settings.reviews:
            by_columns.setdefault(reviews.columns or config.input.columns, []).append(under_data(reviews.path))
        sources = [(uris, config.input.model_copy(update={"columns": columns})) for columns, uris in by_columns.items()]
        print(make_pairs(sources, output / _BUILT_PAIRS, config), file=sys.stderr)
        return PairFolder(output / _BUILT_PAIRS)
    if stage := next((stage for stage in stages if stage.pairs), None):
        raise ConfigError(f"The stage {stage.name} needs pairs: set train.reviews or train.pairs.")
    return None
