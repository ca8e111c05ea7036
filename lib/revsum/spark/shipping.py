"""A model's files, brought to every executor by the driver, so that no executor needs the hub."""

import functools
import hashlib
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

from pyspark import SparkContext, SparkFiles

from revsum.config import Config, Model
from revsum.models import store
from revsum.spark.session import is_local


@dataclass(frozen=True)
class ModelFiles:
    """A model as the driver knows it. Opening one reads the adapter, and neither fetches nor loads the base."""

    settings: Model
    adapter: store.Adapter | None
    checker: str | None
    """The digest of the checks' models."""
    lexicon: list[str]

    @classmethod
    def open(cls, config: Config) -> "ModelFiles":
        adapter = store.read_model(config.model.name)
        store.check_query(config.model.name, adapter, config.selection.query)
        checker = store.checks_digest(config.checks) if config.checks.any else None
        lexicon = store.aspects_to_count(adapter) if config.checks.aspects else []
        return cls(config.model, adapter, checker, lexicon)

    @property
    def label(self) -> str:
        name = self.settings.name.rstrip("/").rpartition("/")[2]
        return f"{name}@{self.adapter.digest}" if self.adapter else name

    def describe(self) -> dict[str, str | None]:
        base = self.adapter.info.model_dump(include={"base", "revision"}) if self.adapter else {}
        return {"name": self.settings.name, "label": self.label, **base, "checker": self.checker}

    @functools.cached_property
    def base(self) -> store.BaseFiles:
        if not self.adapter:
            return {}
        return store.fetch_base(self.settings.base or self.adapter.info.base, self.adapter.info.revision)[0]

    def ship(self, context: SparkContext) -> str | None:
        """The folder of the adapter and its base, for `folder_on_executor`; None if there are no files."""
        if not self.adapter:
            return None
        key = hashlib.sha256(f"{self.adapter.digest} {self.settings.base}".encode()).hexdigest()[:12]
        folder = Path(SparkFiles.getRootDirectory(), "revsum", key)  # which Spark deletes when it stops
        name = str(folder) if is_local(context.master) else f"revsum-model-{key}"
        if folder.exists():
            return name
        base = self.base
        folder.mkdir(parents=True)
        try:
            for file, content in self.adapter.files().items():
                (folder / file).write_bytes(content)
            for file, path in base.items():
                (folder / file).symlink_to(path.resolve())
            if not is_local(context.master):
                with tarfile.open(archive := folder.with_name(f"{name}.tar"), "w", dereference=True) as tar:
                    for entry in folder.iterdir():
                        tar.add(entry, arcname=entry.name)
                context.addArchive(f"{archive.as_uri()}#{name}")
        except BaseException:
            shutil.rmtree(folder)
            raise
        return name


def folder_on_executor(shipped: str) -> str:
    return shipped if Path(shipped).is_absolute() else SparkFiles.get(shipped)
