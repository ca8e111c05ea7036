"""Seeded inputs of any size, put together from the sample's reviews or from their sentences."""

import functools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from revsum.opinions.words import sentences

SAMPLE = Path(__file__).parent.parent / "sample/reviews.jsonl"
ROWS_PER_FILE = 250_000
SENTENCES_PER_REVIEW = 4
TOKENS_READ = 490


@functools.cache
def _by_product(file):
    return list(
        pd.read_json(file, lines=True, dtype=False).groupby("product_id").text.agg(lambda own: sorted(set(own)))
    )


@functools.cache
def _sentences():
    return [sentence for own in _by_product(SAMPLE) for text in own for sentence in sentences(text)]


def products(file, layout, count, choose):
    """Each is some of the reviews of one product in the file, with about `TOKENS_READ` tokens."""
    found = []
    for _ in range(100 * count):
        own, chosen = choose.choice(_by_product(file)), []
        for text in choose.sample(own, min(16, len(own))):
            if sum(map(len, layout.source([*chosen, text]))) <= TOKENS_READ + 25:
                chosen.append(text)
        if sum(map(len, layout.source(chosen))) >= TOKENS_READ - 40:
            found.append(chosen)
        if len(found) == count:
            return found
    raise SystemExit(f"The products in {file} have too little text.")


def reviews(count, words, choose):
    """Each sentence has a number, so that hardly any repeats."""

    def review():
        numbered = (f"{choose.choice(_sentences())[:-1]} {choose.randrange(1000)}." for _ in range(words))
        return " ".join(" ".join(numbered).split()[:words])

    return [review() for _ in range(count)]


def write_products(file, products):
    rows = [{"product_id": f"P{number:06}", "text": text} for number, own in enumerate(products) for text in own]
    pq.write_table(pa.Table.from_pylist(rows), file)
    return file


def write_gold(file, products, references):
    """The openings of some reviews stand in for summaries."""
    gold = [
        {"reviews": own, "summaries": [" ".join(text.split()[:50]) for text in own[:references]]} for own in products
    ]
    file.write_text("".join(json.dumps(product) + "\n" for product in gold))
    return gold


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
    pool, count = pa.array(_sentences()), len(owners)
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
