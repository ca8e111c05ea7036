"""Reviews for tests, and the job as a user runs it."""

import contextlib
import io
import json
import random
import socket
from pathlib import Path
from typing import NamedTuple

import revsum
from revsum.cli import main
from revsum.publishing.output import Output
from revsum.storage import locate

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "sample" / "reviews.jsonl"

CHECKED = [f"checks.{name}=true" for name in ("evidence", "aspects", "alerts")]
_PARTS = ["lid", "handle", "cable", "strap", "zip", "screen", "motor", "hinge", "switch", "fabric", "base", "blade"]
_VERDICTS = ["feels solid", "broke within a week", "looks cheap", "works well", "is too small", "cleans easily"]


def sample():
    return [json.loads(line) for line in SAMPLE.read_text().splitlines()]


def sample_by_product():
    products = {}
    for review in sample():
        products.setdefault(review["product_id"], []).append(review)
    return products


def made_up(product, count=4):
    choose = random.Random(product)
    return [
        {
            "product_id": product,
            "review_id": f"{product}-{number:03}",
            "text": f"The {choose.choice(_PARTS)} {choose.choice(_VERDICTS)}. I have used it {number + 2} times.",
            "rating": choose.choice([1, 2, 3, 4, 4, 5, 5, 5]),
            "date": f"2025-{number % 12 + 1:02}-{number % 9 + 13}",
        }
        for number in range(count)
    ]


def catalogue(products):
    return [review for number in range(products) for review in made_up(f"p{number:02}")]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def save(path, rows):
    path.write_text(json_lines(rows))
    return path


class Result(NamedTuple):
    code: int
    out: str
    error: str


def cli(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as error:
        code = main([str(argument) for argument in arguments])
    return Result(code, out.getvalue(), error.getvalue())


def flags(source, output, *more, model="lexrank"):
    """`more` holds flags, and settings as key=value. The checks are off, which is quicker, unless it has CHECKED."""
    more = *(setting.replace("true", "false") for setting in CHECKED), *more
    more = [part for item in map(str, more) for part in (["--set", item] if "=" in item else [item])]
    return ["--input", str(source), "--output", str(output), "--model", str(model), *more]


def summarize(source, output, *more, model="lexrank"):
    return cli("summarize", *flags(source, output, *more, model=model))


def night(source, output, *more, model="lexrank"):
    """Runs the job, which must succeed, and returns its counts."""
    result = summarize(source, output, *more, model=model)
    assert result.code == 0, result.error
    return manifest(output)["counts"]


def manifest(output):
    return Output.open(locate(output)).manifest()


def table(output):
    """The latest rows by product, as plain values, without `generated_at`."""
    return json.loads(revsum.load(output).drop(columns="generated_at").set_index("product_id").to_json(orient="index"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
