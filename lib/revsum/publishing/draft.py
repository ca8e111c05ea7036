"""A snapshot in the making: its checkpoints, its publication, and the clearing up after it.

_work/<snapshot it follows>/<run id>/_claim      lets a later run delete snapshots/<run id> unless it is kept
_work/<snapshot it follows>/<run id>/prepared/   the changed products, with the reviews to read
_work/<snapshot it follows>/<run id>/part-N/     summaries; complete once it holds _done
"""

import re
from collections.abc import Mapping
from typing import Any

from revsum.publishing.output import FORMAT_VERSION, MANIFEST, RUN_ID, SUMMARIES, WORK, Output, as_json, new_run_id
from revsum.storage import Location

_CLAIM, _DONE = "_claim", "_done"
_WORK_FILE = re.compile(rf"(?:{RUN_ID}|first)/({RUN_ID})/.*")  # on S3 a folder can be a key too
_SNAPSHOT_FILE = re.compile(
    r"\.?manifest\.json(\.\w+\.tmp)?|(summaries|rejected)/(\.?(part-\d+-.+\.parquet|_SUCCESS)(\.crc)?|(_temporary|__magic).*|)"
)


class Draft:
    def __init__(self, output: Output) -> None:
        self.output, self.run = output, new_run_id()
        self.snapshot = output.snapshot(self.run)
        self._runs = output.root / WORK / (output.latest or "first")
        self.work = self._runs / self.run

    def begin(self) -> None:
        (self.work / _CLAIM).write(b"")

    def part(self, number: int) -> Location:
        return self.work / f"part-{number}"

    def commit(self, part: Location) -> None:
        (part / _DONE).write(b"")

    def committed_parts(self) -> list[Location]:
        """Those of every run since the latest snapshot, this one included."""
        names = (name for name in self._runs.files() if re.fullmatch(rf"{RUN_ID}/part-\d+/{_DONE}", name))
        return [self._runs / name.rpartition("/")[0] for name in names]

    def publish(self, manifest: Mapping[str, Any], keep: int) -> None:
        output = self.output
        files = [name for name in (self.snapshot / SUMMARIES).files() if re.fullmatch(r"part-[^/]+\.parquet", name)]
        header = {"format_version": FORMAT_VERSION, "run_id": self.run, "previous": output.latest, "files": files}
        (self.snapshot / MANIFEST).write(as_json({**header, **manifest}))
        # After a rollback the latest is not the newest, and it is the one to keep for the next rollback.
        runs = [*sorted(output.kept, key=lambda run: run == output.latest), self.run]
        for expired in runs[:-keep]:
            (self._runs / expired / _CLAIM).write(b"")
        # Listed before the pointer moves, all of this belongs to runs that can no longer publish.
        work = {name: found[1] for name in (output.root / WORK).files() if (found := _WORK_FILE.fullmatch(name))}
        output.point_to(self.run, runs[-keep:])
        for run in set(work.values()) - set(runs[-keep:]):
            self._delete_snapshot(run)
        output.root.delete([f"{WORK}/{name}" for name in work])

    def abandon(self) -> None:
        """Deletes what this run wrote, for one that has lost a race."""
        self._delete_snapshot(self.run)
        root = self.output.root
        root.delete([f"{WORK}/{name}" for name in (root / WORK).files() if f"/{self.run}/" in name])

    def _delete_snapshot(self, run: str) -> None:
        names = filter(_SNAPSHOT_FILE.fullmatch, self.output.snapshot(run).files())
        self.output.root.delete([f"snapshots/{run}/{name}" for name in names])
