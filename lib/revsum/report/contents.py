"""What a report shows: totals over the whole catalogue, and the products that most need a look."""

import html
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from revsum.publishing.output import Output

_SHOWN = ["product_id", "product_name", "status", "summary", "query", "sentences", "aspects", "alerts"]
_SHOWN += ["review_count", "reviews_read", "mean_rating", "rating_histogram"]
_COMPARED = ["product_id", "summary", "review_count", "mean_rating", "alerts"]
_ORDER = [("alert_count", "descending"), ("review_count", "descending"), ("product_id", "ascending")]


@dataclass(frozen=True)
class Contents:
    manifest: dict[str, Any]
    products: list[dict[str, Any]]
    """Rows of the table. Where there is a snapshot to compare with, each has its row `before`, or None."""
    with_alerts: int
    changes: dict[str, int] | None
    """None if the snapshot before this one is no longer kept."""


def gather(output: Output, most: int) -> Contents:
    """Products with alerts first, and then the most reviewed. Only `most` whole rows are ever held."""
    manifest, light = output.manifest(), []
    shown: list[pa.Table] = []
    for batch in _batches(output, None, _SHOWN):
        light.append(batch.select(["product_id", "summary", "alert_count"]))
        both = pa.concat_tables([*shown, batch])
        shown = [both.take(pc.select_k_unstable(both, most, _ORDER))]
    if not shown:
        return Contents(manifest, [], 0, None)
    products, now = shown[0].to_pylist(), pa.concat_tables(light)
    for product in products:
        for quoted in (*(product["sentences"] or ()), *(product["aspects"] or ()), *(product["alerts"] or ())):
            quoted["quote"] = html.unescape(quoted["quote"])  # as the shop's own page showed it
    with_alerts = len(now.filter(pc.field("alert_count") > 0))
    if manifest["previous"] not in output.kept:
        return Contents(manifest, products, with_alerts, None)
    before: dict[str, dict[str, Any]] = {}
    earlier = [now.slice(0, 0)]
    for batch in _batches(output, manifest["previous"], _COMPARED):
        earlier.append(batch.select(now.column_names))
        own = batch.filter(pc.field("product_id").isin(shown[0]["product_id"]))
        before |= {row["product_id"]: row for row in own.to_pylist()}
    for product in products:
        _compare(product, before.get(product["product_id"]))
    return Contents(manifest, products, with_alerts, _changes(now, pa.concat_tables(earlier)))


def _batches(output: Output, run: str | None, columns: list[str]) -> Iterator[pa.Table]:
    for file in output.tables(run):
        for batch in pq.ParquetFile(pa.BufferReader(file.read())).iter_batches(16384, columns=columns):
            alerts = pc.list_value_length(batch["alerts"]).fill_null(0)
            yield pa.Table.from_batches([batch]).append_column("alert_count", alerts)


def _compare(product: dict[str, Any], before: dict[str, Any] | None) -> None:
    known = {(alert["kind"], alert["quote"]) for alert in (before and before["alerts"]) or ()}
    known = {(kind, html.unescape(quote)) for kind, quote in known}
    for alert in product["alerts"] or ():
        alert["is_new"] = (alert["kind"], alert["quote"]) not in known
    differs = not before or any(product[name] != before[name] for name in ("summary", "review_count", "mean_rating"))
    product |= {"before": before, "changed": differs or any(alert["is_new"] for alert in product["alerts"] or ())}


def _changes(now: pa.Table, before: pa.Table) -> dict[str, int]:
    places = pc.index_in(now["product_id"], before["product_id"].combine_chunks())
    stayed, was = now.filter(places.is_valid()), before.take(places.drop_null())
    rewritten = pc.not_equal(stayed["summary"].fill_null(""), was["summary"].fill_null(""))
    return {
        "new": len(now) - len(stayed),
        "gone": len(before) - len(stayed),
        "rewritten": pc.sum(rewritten).as_py() or 0,
        "more_alerts": pc.sum(pc.greater(stayed["alert_count"], was["alert_count"])).as_py() or 0,
    }
