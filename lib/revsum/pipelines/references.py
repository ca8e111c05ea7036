"""Has a language model write references, and appends those that pass the filters to a JSON Lines file."""

import hashlib
import itertools
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from revsum.config import Config, References
from revsum.errors import ConfigError, StorageError
from revsum.evaluation.gold import Example, read_gold
from revsum.inference.teacher import Endpoint, Local, Teacher
from revsum.opinions.prompts import Prompt
from revsum.publishing.pairs import TRAIN, PairFolder
from revsum.storage import locate

_RECORD_START = b'{"model_written": true'


class _Task(NamedTuple):
    key: str
    kind: str
    reviews: list[str]
    prompt: Prompt


def make_references(source: Path, output: Path, model: str, endpoint: str | None, config: Config) -> str:
    settings = config.references
    tasks = {task.key: task for example in _examples(source) for task in _tasks(example, settings)}
    if not tasks:
        raise ConfigError(f"{source} has no summary to paraphrase.")
    try:
        done = _resume(output)
        waiting, counts = [task for key, task in tasks.items() if key not in done], Counter[str]()
        if waiting:
            teacher = Endpoint(endpoint, model, settings) if endpoint else Local(model, config.engine.device, settings)
            counts = _write(waiting, teacher, model, output)
    except OSError as error:
        raise StorageError(f"Cannot write {output}: {error.strerror}.") from None
    refused = "".join(f", {count:,} refused for {fault}" for fault, count in sorted(counts.items()) if fault != "kept")
    return f"{output}: {counts['kept']:,} references written, {len(tasks) - len(waiting):,} there already{refused}"


def _examples(source: Path) -> list[Example]:
    if not source.is_dir():
        return read_gold(source, needs_references=False)
    (pairs := PairFolder(locate(source))).aspects()
    products = itertools.groupby(pairs.rows(TRAIN), key=lambda row: row["product_id"])
    return [Example([{"text": text} for text in next(rows)["sources"]], []) for _, rows in products]


def _tasks(example: Example, settings: References) -> Iterator[_Task]:
    for kind in settings.kinds:
        for summary in example.references if kind == "paraphrase" else [None]:
            key = hashlib.sha256(json.dumps([example.texts, summary]).encode()).hexdigest()[:16]
            yield _Task(key, kind, example.texts, Prompt.of(example.texts, summary, settings))


def _resume(output: Path) -> set[str]:
    """The keys of the references in the file, once a line that a killed run left unfinished is cut off."""
    content = output.read_bytes() if output.exists() else b""
    *lines, rest = content.split(b"\n")
    if not all(_RECORD_START.startswith(line[: len(_RECORD_START)]) for line in [*lines, rest]):
        raise ConfigError(f"{output} holds something other than revsum's references; give --output a new file.")
    if rest:
        with output.open("r+b") as stream:
            stream.truncate(len(content) - len(rest))
    return {json.loads(line)["key"] for line in lines if line}


def _write(tasks: Sequence[_Task], teacher: Teacher, model: str, output: Path) -> Counter[str]:
    counts, pool = Counter[str](), ThreadPoolExecutor(teacher.concurrency)
    output.parent.mkdir(parents=True, exist_ok=True)
    try:
        answers = pool.map(lambda task: _ask(teacher, task.prompt), tasks)
        for task, (answer, fault) in zip(tqdm(tasks, unit="reference"), answers, strict=True):
            counts[fault or "kept"] += 1
            if not fault:
                label = {"model_written": True, "model": model, "kind": task.kind, "key": task.key}
                with output.open("a") as stream:
                    stream.write(json.dumps({**label, "reviews": task.reviews, "summary": answer}) + "\n")
    finally:
        pool.shutdown(cancel_futures=True)
    return counts


def _ask(teacher: Teacher, prompt: Prompt) -> tuple[str, str | None]:
    for attempt in range(prompt.settings.attempts):
        answer = " ".join((teacher.answer(prompt.text, attempt) or "").split())
        if not (fault := prompt.fault(answer)):
            break
    return answer, fault
