"""Aspect-category sentiment with and without AMR graphs: three seeds of each, and four ablations."""

import statistics

from measure import table
from runs import Study

from revsum.evaluation.graphs import read_graphs
from revsum.evaluation.opinions import read_opinions
from revsum.inference.parser import Graphs
from revsum.pipelines.accuracy import describe_graphs, score

SCORED = {
    "rest14": {"Rest14 dev": "dev_pairs.json", "Rest14": "test.xml", "Rest14-hard": "hard_test.xml"},
    "mams": {"MAMS val": "val.xml", "MAMS": "test.xml"},
}
PLAIN, FULL = "plain", "amr"
ABLATIONS = {
    "no-identical": {"train.graph.identical": 0},
    "no-entropy": {"train.graph.entropy": 0},
    "neither": {"train.graph.identical": 0, "train.graph.entropy": 0},
    "no-denoising": {"train.start": None},
}


def all_graphs(study, _):
    """Parsed once for all the runs, and kept in the form that `train.graph.files` takes."""
    config = study.config("rest14-amr", {})
    files = [*config.train.graph.files, "amr/rest14_test.json.gz"]
    graphs = Graphs(config, [graph for file in files for graph in read_graphs(study.data / file)])
    splits = [study.data / "acsa" / name / file for name in SCORED for file in ("train.xml", *SCORED[name].values())]
    found = set(graphs([one.text for file in splits for one in read_opinions(file)], []))
    print(describe_graphs(graphs.counts))
    return [{"amr_tokens": graph.words, "amr_edges": sorted(graph.word_edges())} for graph in found if graph.words]


def run(study, name, dataset, variant, seed):
    graphs = study.work / "graphs.json"
    if variant == PLAIN:
        config = study.config(dataset, {"train.seed": seed})
    else:  # the recipes' first stage is the same, and is run once
        settings, recipe = {"train.graph.files": [str(graphs)], "checks.parser": None}, f"{dataset}-amr"
        first, second = study.config(recipe, {}).train.stages
        start = study.trained("denoised", study.config(recipe, settings | {"train.stages": [first]}))
        settings |= {"train.stages": [second], "train.start": start, "train.seed": seed}
        config = study.config(recipe, settings | ABLATIONS.get(variant, {}))
    model = config.model_copy(update={"model": config.model.model_copy(update={"name": study.trained(name, config)})})
    return {
        split: score("sentiment", study.data / "acsa" / dataset / file, [] if variant == PLAIN else [graphs], model)
        for split, file in SCORED[dataset].items()
    }


def spread(values):
    if len(values) < 2:
        return "".join(f"{value:.1f}" for value in values)
    return f"{statistics.mean(values):.1f} ± {statistics.stdev(values):.1f}" + (
        " (2 seeds)" if len(values) == 2 else ""
    )


def main():
    study, results = Study(__doc__), {}
    study.result("graphs", all_graphs)
    plan = [(dataset, variant, seed) for seed in range(3) for dataset in SCORED for variant in (PLAIN, FULL)]
    for dataset, variant, seed in [*plan, *(("rest14", variant, 0) for variant in ABLATIONS)]:
        for split, found in (study.result(f"{dataset}-{variant}-{seed}", run, dataset, variant, seed) or {}).items():
            results.setdefault((variant, split), []).append(found)

    def cell(variant, split, category=None):
        runs = results.get((variant, split), [])
        return spread([(one["by_category"][category] if category else one)["accuracy"] for one in runs])

    splits = [split for own in SCORED.values() for split in own]
    table(["Model", *splits], [[name, *(cell(name, split) for split in splits)] for name in (PLAIN, FULL, *ABLATIONS)])
    rows = [
        [split, category, found["pairs"], cell(PLAIN, split, category), cell(FULL, split, category)]
        for split in ("Rest14", "MAMS")
        for first in results.get((PLAIN, split), [])[:1]
        for category, found in first["by_category"].items()
    ]
    table(["Set", "Category", "Pairs", PLAIN, FULL], rows)


if __name__ == "__main__":
    main()
