"""The nightly job: read the reviews, summarise the products that changed, publish a snapshot."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from pyspark.sql import SparkSession

from revsum.config import Config
from revsum.errors import InputError, RevsumError, StorageError
from revsum.pipelines.preflight import check_inputs, is_small
from revsum.publishing.draft import Draft
from revsum.publishing.guards import check_products, check_query
from revsum.publishing.manifest import Outcome, Stopwatch, manifest
from revsum.publishing.output import Output
from revsum.spark import parts, readers, snapshots
from revsum.spark.catalogue import Catalogue
from revsum.spark.failures import explained
from revsum.spark.generation import Generation, loading_meanwhile
from revsum.spark.layouts import Layout
from revsum.spark.progress import following_tasks
from revsum.spark.rows import product_names
from revsum.spark.session import session
from revsum.spark.shipping import ModelFiles
from revsum.storage import S3, locate


@dataclass(frozen=True)
class Request:
    inputs: Sequence[str]
    output: str
    products: str | None = None
    full: bool = False
    dry_run: bool = False


def summarize(request: Request, config: Config) -> Outcome:
    root = locate(request.output)
    sources = [*request.inputs, *filter(None, [request.products])]
    check_inputs(sources, root, config.model.base)
    model = ModelFiles.open(config)
    uses_s3 = any(isinstance(place, S3) for place in [root, *map(locate, sources)])
    with nullcontext() if request.dry_run else root.lock():
        output = Output.open(root)
        check_query(output, config.selection.query)
        if not request.dry_run:
            root.check_writable()
        draft = Draft(output)
        try:
            with session(config.spark, uses_s3, is_small(sources)) as spark:
                return _run(spark, request, config, model, draft)
        except RevsumError as error:
            # The winner of a race clears away the loser's work, which then fails in any number of ways.
            if output.lost(draft.run):
                draft.abandon()
                raise output.race() from error
            raise


def _run(spark: SparkSession, request: Request, config: Config, model: ModelFiles, draft: Draft) -> Outcome:
    clock, origin = Stopwatch(), ", ".join(request.inputs)
    with explained(InputError, f"Cannot read {origin}"), following_tasks("Reading", spark.sparkContext):
        previous = None if request.full else snapshots.latest(spark, draft.output)
        frames = readers.read(spark, request.inputs, Layout.reviews(config.input.columns))
        names = product_names(readers.read(spark, [request.products], Layout.products())) if request.products else None
        catalogue = Catalogue.of(frames, origin, config, model, names, previous)
    survey = catalogue.survey
    check_products(survey.products, draft.output.products(), origin, config.publish)
    clock.lap("survey")

    with explained(StorageError, f"Cannot write to {draft.output.root}"):
        if request.dry_run:
            plan = snapshots.plan(catalogue, previous, parts.committed(spark, draft), None)
            return Outcome(None, {"products": survey.products, "would_summarise": plan.pending})
        draft.begin()
        changed = survey.products - survey.unchanged
        with following_tasks("Selecting", spark.sparkContext), loading_meanwhile(spark, model, config, changed):
            plan = snapshots.plan(catalogue, previous, parts.committed(spark, draft), draft.work / "prepared")
        clock.lap("select")

        generation = Generation(spark, model, config, plan.work, plan.pending)
        written = 0
        if plan.work:
            with generation.progress():
                written = parts.summarize_in_parts(plan.pending_products(), generation, draft)
        clock.lap("summarise")

        totals = snapshots.write(catalogue, previous, plan, parts.committed(spark, draft), model.label, draft.snapshot)
        samples = snapshots.samples(spark, draft.snapshot)
        clock.lap("write")
    survey.table.unpersist()

    generated = generation.tried - generation.failed
    counts = {
        "generated": generated,
        "carried": totals["ok"] - generated - plan.resumed,
        "resumed": plan.resumed,
        "unchanged": survey.unchanged,
        "parts": written,
        **totals,
        **({"sentences_without_graph": generation.without_graph} if config.checks.sentiment else {}),
    }
    details = {
        "input": list(request.inputs),
        "model": model.describe(),
        "counts": counts,
        "workers": generation.describe_workers(),
        "errors": generation.errors,
        "timings": clock.laps,
    }
    draft.publish(manifest(config, spark.version, details), config.publish.keep)
    return Outcome(draft.snapshot, counts, samples)
