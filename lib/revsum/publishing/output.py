"""An output folder: its snapshots, the pointer to the latest, and the unfinished work of runs."""

from __future__ import annotations

import datetime
import json
import re
import secrets
from dataclasses import dataclass
from typing import Any

from revsum.errors import RaceError, StorageError
from revsum.storage import Location

FORMAT_VERSION = 1
POINTER, MANIFEST, SUMMARIES, REJECTED, WORK = "latest.json", "manifest.json", "summaries", "rejected", "_work"
SYMLINKS = "_symlink_format_manifest/manifest"
RUN_ID = r"\d{8}T\d{6}Z-[0-9a-f]{8}"


def new_run_id() -> str:
    return f"{datetime.datetime.now(datetime.timezone.utc):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}"


@dataclass(frozen=True)
class Output:
    """An output as it stood when it was opened."""

    root: Location
    latest: str | None
    kept: list[str]
    """The run ids of the published snapshots, oldest first."""
    tag: str | None

    @classmethod
    def open(cls, root: Location) -> Output:
        found = (root / POINTER).read_tagged()
        if found is None:
            return cls(root, None, [], None)
        pointer = _parse(found[0], root / POINTER)
        latest = str(pointer.get("snapshot")).removeprefix("snapshots/")
        kept = list(pointer.get("kept") or [latest])
        if not all(re.fullmatch(RUN_ID, str(run)) for run in [latest, *kept]):
            raise StorageError(f"{root / POINTER} does not name a snapshot of revsum's.")
        return cls(root, latest, kept, found[1])

    def snapshot(self, run: str | None = None) -> Location:
        """The folder of a run's snapshot, by default the latest."""
        if not (run := run or self.latest):
            raise StorageError(f"Nothing has been published to {self.root}: it has no {POINTER}.")
        return self.root / "snapshots" / run

    def manifest(self, run: str | None = None) -> dict[str, Any]:
        file = self.snapshot(run) / MANIFEST
        if (content := file.read()) is None:
            raise StorageError(f"{file} is missing; to start afresh, delete {self.root / POINTER}.")
        return _parse(content, file)

    def products(self) -> int:
        return int(self.manifest()["counts"]["products"]) if self.latest else 0

    def tables(self, run: str | None = None) -> list[Location]:
        """The Parquet files of a snapshot's summaries, all of which must be there."""
        folder, names = self.snapshot(run) / SUMMARIES, self.manifest(run)["files"]
        if missing := sorted(set(names) - set(folder.files())):
            raise StorageError(f"{folder / missing[0]} is missing; a run with --full writes the table again.")
        return [folder / name for name in names]

    def point_to(self, run: str, kept: list[str]) -> None:
        """Makes a snapshot the latest, unless the pointer has moved since this output was opened."""
        now = datetime.datetime.now(datetime.timezone.utc).isoformat()
        pointer = {"snapshot": f"snapshots/{run}", "format_version": FORMAT_VERSION, "published_at": now, "kept": kept}
        if not (self.root / POINTER).replace(as_json(pointer), self.tag):
            raise self.race()
        linked = None
        while (current := Output.open(self.root)).latest != linked:  # the next run may publish while this one writes
            (self.root / SYMLINKS).write("".join(f"{file}\n" for file in current.tables()).encode())
            linked = current.latest

    def lost(self, run: str) -> bool:
        """Whether the pointer has moved since this output was opened, and not by `run`."""
        now = Output.open(self.root)
        return now.tag != self.tag and run not in now.kept

    def race(self) -> RaceError:
        return RaceError(f"Another run published to {self.root} first, so this one published nothing.")


def as_json(document: object) -> bytes:
    return json.dumps(document, indent=2).encode() + b"\n"


def _parse(content: bytes, file: Location) -> dict[str, Any]:
    try:
        document = dict(json.loads(content))
        newer = document["format_version"] > FORMAT_VERSION
    except (ValueError, TypeError, KeyError):
        raise StorageError(f"{file} is damaged, or is not revsum's.") from None
    if newer:
        raise StorageError(f"{file} was written by a newer revsum; upgrade to open it.")
    return document
