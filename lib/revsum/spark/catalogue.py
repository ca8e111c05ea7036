"""An input, typed and surveyed, or refused if it is too broken to trust."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from revsum.config import Config
from revsum.errors import CollapseError, InputError
from revsum.publishing.guards import too_many_unreadable
from revsum.spark import changes, reviews, table
from revsum.spark.rows import PROBLEMS, date_order, review_rows
from revsum.spark.shipping import ModelFiles
from revsum.spark.topics import main_topics


@dataclass(frozen=True)
class Catalogue:
    rows: DataFrame
    names: DataFrame | None
    survey: changes.Survey
    lexicon: Sequence[str]
    recipe: str
    config: Config

    @classmethod
    def of(
        cls,
        frames: Sequence[DataFrame],
        origin: str,
        config: Config,
        model: ModelFiles | None = None,
        names: DataFrame | None = None,
        previous: DataFrame | None = None,
    ) -> "Catalogue":
        rows, recipe = review_rows(frames, config.input), changes.recipe(model, config) if model else ""
        survey = changes.survey(rows, names, previous, recipe)
        if order := date_order(survey.problems, origin):
            survey.table.unpersist()
            rows = review_rows(frames, config.input.model_copy(update={"date_order": order}))
            survey = changes.survey(rows, names, previous, recipe)
        catalogue = cls(rows, names, survey, model.lexicon if model else (), recipe, config)
        catalogue._check_readable(origin)
        if config.input.since and survey.products and rows.where(F.col("date").isNotNull()).isEmpty():
            raise InputError(f"--since needs dates, and {origin} has none; add --set input.columns.date=NAME.")
        return catalogue

    def changed_products(self) -> DataFrame:
        """A row for each, with its statistics, fingerprints, the reviews to read, and no result yet."""
        rows = self.rows.drop("problem", "file", "row")
        if self.survey.unchanged or self.survey.problems:
            rows = rows.join(self.survey.ids(unchanged=False), "product_id", "inner")
        rows, checks = reviews.marked(rows), self.config.checks
        products = reviews.products(rows, self.config.selection, checks.alerts)
        if checks.aspects:
            products = products.join(main_topics(rows, self.lexicon), "product_id", "left")
        else:
            products = products.withColumn("topics", F.lit(None).cast("array<string>"))
        products = changes.with_fingerprint(table.without_results(products, checks), self.names, self.recipe)
        return products.withColumns(
            {
                "product_name": F.coalesce("listed_name", "product_name"),
                "reading_fingerprint": changes.reading_fingerprint(self.recipe),
            }
        ).drop("listed_name", "rows", "high", "low")

    def rejected(self) -> DataFrame:
        if not self.survey.problems:
            return self.rows.sparkSession.range(0).select(
                *(F.lit("").alias(name) for name in ("file", "reason", "row"))
            )
        return self.rows.where(F.col("problem").isNotNull()).select("file", F.col("problem").alias("reason"), "row")

    def _check_readable(self, origin: str) -> None:
        survey = self.survey
        lines = survey.rows - survey.problems.total() + survey.problem_lines
        if too_many_unreadable(survey.problem_lines, lines, self.config.publish):
            reason = survey.problems.most_common(1)[0][0]
            (example,) = self.rejected().where(F.col("reason") == reason).take(1)
            file = re.sub(r"^file:/*(?=/)", "", unquote(example.file)) or origin
            raise CollapseError(
                f"{survey.problem_lines:,} of {lines:,} rows are unreadable, such as {example.row[:80]!r} in {file}, "
                f"which {PROBLEMS[reason]}; to go on without them, add --set publish.max_unreadable_share=1."
            )
