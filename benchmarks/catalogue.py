"""A seeded catalogue of any size: products of Zipf sizes, with reviews put together from the sample's sentences."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from revsum.opinions.words import sentences

SAMPLE = Path(__file__).parent.parent / "sample/reviews.jsonl"
ROWS_PER_FILE = 250_000
SENTENCES_PER_REVIEW = 4


def write(folder, reviews, products, seed=0):
    """The product of rank r has a share of the reviews in proportion to 1/r, and at least one. Rows are shuffled."""
    random = np.random.default_rng(seed)
    shares = 1 / np.arange(1, products + 1)
    sizes = 1 + random.multinomial(reviews - products, shares / shares.sum())
    owners = random.permutation(np.repeat(random.permutation(products), sizes))
    folder.mkdir(parents=True)
    for start in range(0, reviews, ROWS_PER_FILE):
        pq.write_table(_rows(owners[start : start + ROWS_PER_FILE], start, random), folder / f"{start:09}.parquet")
    return folder


def add_reviews(folder, products, seed=1):
    """One more review for each of the products with these numbers."""
    pq.write_table(_rows(np.asarray(products), 10**9, np.random.default_rng(seed)), folder / "more.parquet")


def _rows(owners, first, random):
    texts = [json.loads(line)["text"] for line in SAMPLE.read_text().splitlines()]
    pool, count = pa.array([sentence for text in texts for sentence in sentences(text)]), len(owners)
    parts = [pool.take(random.integers(len(pool), size=count)) for _ in range(SENTENCES_PER_REVIEW)]
    return pa.table(
        {
            "product_id": _named("P", owners),
            "review_id": _named("R", first + np.arange(count)),
            "rating": random.choice([1.0, 2.0, 3.0, 4.0, 5.0], count, p=[0.08, 0.05, 0.09, 0.2, 0.58]),
            "date": pa.array(random.integers(1_400_000_000, 1_790_000_000, count) * 10**6, pa.timestamp("us", "UTC")),
            "text": pc.binary_join_element_wise(*parts, " "),
        }
    )


def _named(prefix, numbers):
    return pc.binary_join_element_wise(prefix, pc.utf8_lpad(pa.array(numbers).cast(pa.string()), 9, "0"), "")
