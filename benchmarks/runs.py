"""What the studies share: their flags, and runs that are kept, so that a stopped study goes on where it was."""

import argparse
import json
from pathlib import Path

from revsum.config import load_config, parse_overrides
from revsum.pipelines.train import train

RECIPES = Path(__file__).parent.parent / "conf/train"


class Study:
    def __init__(self, description):
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="the folder of public data that the model card lists")
        parser.add_argument("work", type=Path, help="a folder for the adapters and their scores")
        parser.add_argument("--only", nargs="*", metavar="RUN", help="of the missing runs, do only these")
        parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
        flags = parser.parse_args()
        self.data, self.work, self._only = flags.data.resolve(), flags.work.resolve(), flags.only
        self.settings = parse_overrides(flags.set)
        self.work.mkdir(parents=True, exist_ok=True)

    def config(self, recipe, settings):
        return load_config(RECIPES / f"{recipe}.yaml", settings | self.settings)

    def trained(self, name, config):
        if not (self.work / name / "revsum.json").exists():
            train(self.data, str(self.work / name), config)
        return str(self.work / name)

    def result(self, name, run, *arguments):
        """None if it is neither done nor asked for."""
        file = self.work / f"{name}.json"
        if not file.exists() and (self._only is None or name in self._only):
            file.write_text(json.dumps(run(self, name, *arguments)))
        return json.loads(file.read_text()) if file.exists() else None
