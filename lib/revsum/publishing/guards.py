"""When a night looks too broken, or too unlike the last, to publish."""

from revsum.config import Publish
from revsum.errors import CollapseError, ConfigError, ModelError
from revsum.publishing.output import Output


def check_query(output: Output, query: list[str]) -> None:
    """Readers of an output count on what its summaries are about."""
    held = output.manifest()["config"]["selection"].get("query", []) if output.latest else query
    if set(held) != set(query):
        name = f"the query {','.join(held)}" if held else "no query"
        raise ConfigError(f"{output.root} holds summaries for {name}; give this run another --output.")


def check_products(products: int, last_night: int, origin: str, settings: Publish) -> None:
    override = "to publish anyway, add --set publish.min_products_share=0"
    if settings.min_products_share and not products:
        raise CollapseError(f"{origin} is empty, with no review of any product; {override}.")
    if products < settings.min_products_share * last_night:
        raise CollapseError(f"{origin} has {products:,} products and the last snapshot {last_night:,}; {override}.")


def too_many_unreadable(unreadable: int, rows: int, settings: Publish) -> bool:
    return unreadable > _allowance(settings.max_unreadable_share, rows)


def check_failures(failed: int, tried: int, cause: str | None, settings: Publish) -> None:
    if failed > max(1, _allowance(settings.max_failed_share, tried)):
        raise ModelError(
            f"The model failed on {failed:,} of {tried:,} products ({cause}); "
            "to publish anyway, add --set publish.max_failed_share=1."
        )


def _allowance(share: float, total: int) -> float:
    """A few faults are a large share of a small input, so it counts as five times its size, up to 200."""
    return share * max(total, min(200, 5 * total))
