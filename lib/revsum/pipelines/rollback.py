"""Moves an output's pointer back to the snapshot that its latest one followed."""

from revsum.errors import StorageError
from revsum.publishing.output import Output
from revsum.storage import Location, locate


def rollback(uri: str) -> Location:
    root = locate(uri)
    with root.lock():
        output = Output.open(root)
        previous = output.manifest()["previous"]
        if previous not in output.kept:
            raise StorageError(f"{root} keeps no snapshot from before {output.latest}.")
        output.tables(previous)
        output.point_to(previous, output.kept)
    return output.snapshot(previous)
