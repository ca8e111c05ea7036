"""The `revsum` command. It imports a pipeline only to run it, so that `--help` answers at once."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from revsum import __version__
from revsum.errors import ConfigError, RevsumError

if TYPE_CHECKING:
    from revsum.config import Config

Command = Callable[[argparse.Namespace, "Config"], str]
_SETTING_OF_FLAG = {"model": "model.name", "since": "input.since", "query": "selection.query"}
_MODEL_HELP = "fast (the default) or best; lexrank, lead, random or clustroid; or an adapter's folder or S3 prefix"


def main(arguments: Sequence[str] | None = None) -> int:
    flags = _parser().parse_args(arguments)
    from revsum.config import load_config, parse_overrides

    try:
        named = {key: value for flag, key in _SETTING_OF_FLAG.items() if (value := getattr(flags, flag, None))}
        print(flags.command(flags, load_config(flags.config, parse_overrides(flags.set) | named)))
    except RevsumError as error:
        print(f"revsum: {error}", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt:
        print("revsum: interrupted.", file=sys.stderr)
        return 130
    return 0


def _summarize(flags: argparse.Namespace, config: Config) -> str:
    from revsum.pipelines.summarize import Request, summarize

    return str(summarize(Request(flags.input, flags.output, flags.products, flags.full, flags.dry_run), config))


def _pairs(flags: argparse.Namespace, config: Config) -> str:
    from revsum.pipelines.pairs import make_pairs
    from revsum.storage import locate

    return make_pairs([(flags.input, config.input)], locate(flags.output), config)


def _references(flags: argparse.Namespace, config: Config) -> str:
    from revsum.pipelines.references import make_references

    return make_references(flags.input, flags.output, flags.model, flags.endpoint, config)


def _train(flags: argparse.Namespace, config: Config) -> str:
    from revsum.pipelines.train import train

    return f"Wrote the adapter to {train(flags.data, flags.output, config)}"


def _evaluate(flags: argparse.Namespace, config: Config) -> str:
    from revsum.models.store import task_of

    if (task := task_of(config.model.name)) == "summaries":
        from revsum.pipelines.evaluate import describe, evaluate

        scores = evaluate(flags.gold, flags.predictions, flags.against, flags.semantic, config)
    elif flags.predictions or flags.against or flags.semantic or flags.query:
        raise ConfigError(
            f"--predictions, --against, --semantic and --query are for summaries, not for the task {task}."
        )
    else:
        from revsum.pipelines.accuracy import describe, score

        scores = score(task, flags.gold, flags.graphs, config)
    return json.dumps(scores, indent=2) if flags.json else describe(scores)


def _export(flags: argparse.Namespace, config: Config) -> str:
    from revsum.pipelines.export import export

    return f"Wrote the model to {export(flags.output, config)}"


def _report(flags: argparse.Namespace, config: Config) -> str:
    from revsum.pipelines.report import report

    return f"Wrote the report to {report(flags.uri, flags.output, config)}"


def _rollback(flags: argparse.Namespace, _: Config) -> str:
    from revsum.pipelines.rollback import rollback

    return f"The latest snapshot is now {rollback(flags.uri)}"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="revsum", description="Summarise the reviews of every product in a catalogue."
    )
    parser.add_argument("--version", action="version", version=f"revsum {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Command, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose)
        added.set_defaults(command=run)
        settings = added.add_argument_group("settings")
        settings.add_argument("--config", type=Path, metavar="FILE", help="a YAML file of settings")
        settings.add_argument(
            "--set", action="append", default=[], metavar="KEY=VALUE", help="a setting, by its dotted key"
        )
        return added

    add = command("summarize", _summarize, "summarise the products that changed, and publish a snapshot").add_argument
    add("--input", required=True, action="extend", nargs="+", metavar="URI", help="files, folders, globs or a table")
    add("--output", required=True, metavar="URI", help="a folder or an S3 prefix")
    add("--products", metavar="URI", help="product names: Amazon metadata, Yelp's business file or a table")
    add("--model", help=_MODEL_HELP)
    add("--query", metavar="A,B", help="aspects to write about, or auto for each product's most frequent")
    add("--since", metavar="DATE", help="leave out reviews from before this day (YYYY-MM-DD)")
    add("--full", action="store_true", help="summarise every product again")
    add("--dry-run", action="store_true", help="print how many products would be summarised, and write nothing")

    add = command("pairs", _pairs, "build leave-one-out training pairs, and an aspect lexicon").add_argument
    add("--input", required=True, action="extend", nargs="+", metavar="URI", help="files, folders, globs or a table")
    add("--output", required=True, metavar="URI", help="a folder or an S3 prefix")

    add = command("references", _references, "have a language model write synthetic references").add_argument
    add("--input", required=True, type=Path, metavar="PATH", help="a file of products, or a folder from revsum pairs")
    add("--output", required=True, type=Path, metavar="FILE", help="JSON Lines; a second run adds what is missing")
    add("--model", required=True, help="a chat model: the endpoint's, or else a folder or a name on the hub")
    add("--endpoint", metavar="URL", help="an OpenAI-compatible server; without one, no text leaves this machine")

    add = command("train", _train, "train an adapter by the recipe in --config").add_argument
    add("--data", required=True, type=Path, metavar="DIR", help="the folder that the recipe's paths start from")
    add("--output", required=True, metavar="URI", help="a folder or an S3 prefix for the adapter")

    evaluate = command("evaluate", _evaluate, "score summaries against references, or sentiment against labels")
    evaluate.add_argument(
        "--gold", required=True, type=Path, metavar="FILE", help="reference summaries, labels or graphs"
    )
    source = evaluate.add_mutually_exclusive_group()
    source.add_argument("--model", help=_MODEL_HELP)
    source.add_argument("--predictions", type=Path, metavar="FILE", help="summaries, one a line")
    evaluate.add_argument("--query", metavar="A,B", help="aspects, auto, or oracle for those of each reference")
    evaluate.add_argument("--against", metavar="OTHER", help="a model or a file of summaries, for a paired test")
    evaluate.add_argument("--semantic", action="store_true", help="add the cosine of sentence embeddings")
    evaluate.add_argument(
        "--graphs", type=Path, nargs="+", default=[], metavar="FILE", help="AMR, for a model of sentiment"
    )
    evaluate.add_argument("--json", action="store_true", help="print the scores as JSON")

    add = command("export", _export, "merge an adapter into its base, as a Hugging Face folder").add_argument
    add("--model", help="fast (the default), best, or an adapter's folder or S3 prefix")
    add("--output", required=True, metavar="DIR", help="a new folder")

    add = command("report", _report, "write the latest snapshot as one HTML file").add_argument
    add("uri", metavar="URI", help="the --output of revsum summarize")
    add("--output", required=True, metavar="FILE", help="an .html file, on a disk or on S3")

    add = command("rollback", _rollback, "point an output back to its previous snapshot").add_argument
    add("uri", metavar="URI", help="the --output of revsum summarize")
    return parser
