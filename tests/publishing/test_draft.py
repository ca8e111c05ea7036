import pytest

from revsum.errors import RaceError, StorageError
from revsum.publishing.draft import Draft
from revsum.publishing.output import Output
from revsum.storage import locate
from tests.reviews import cli

PART = "summaries/part-00000-abc.snappy.parquet"


@pytest.fixture(params=["disk", "s3"])
def root(request, tmp_path):
    return locate(tmp_path if request.param == "disk" else request.getfixturevalue("s3"))


def drafted(root):
    draft = Draft(Output.open(root))
    draft.begin()
    (draft.snapshot / PART).write(b"rows")
    return draft


def published(root, keep=7):
    draft = drafted(root)
    draft.publish({}, keep)
    return draft.run


def snapshots(root):
    return {name.partition("/")[0] for name in (root / "snapshots").files()}


def test_of_two_runs_one_publishes_and_the_other_says_so(root):
    for _ in ("with no pointer yet", "with one"):
        loser, winner = drafted(root), published(root)
        (loser.snapshot / PART).write(b"rows")
        with pytest.raises(RaceError):
            loser.publish({}, 1)
        loser.abandon()
        assert Output.open(root).latest == winner
        assert snapshots(root) == set(Output.open(root).kept)


def test_retention_deletes_only_what_revsum_wrote(root):
    first = published(root, keep=2)
    theirs = [f"snapshots/{first}/notes.txt", f"snapshots/20200101T000000Z-00000000/{PART}", "_work/mine", "a.parquet"]
    for name in theirs:
        (root / name).write(b"mine")
    died = drafted(root).run
    runs = [published(root, keep=2) for _ in range(3)]
    assert Output.open(root).kept == runs[1:]
    assert not snapshots(root) & {died, runs[0]}
    others = [name for name in root.files() if not any(run in name for run in runs[1:])]
    assert sorted(others) == sorted([*theirs, "latest.json", "_symlink_format_manifest/manifest"])


def test_rollback_moves_the_pointer_and_the_symlinks_back(root):
    first, _ = published(root, keep=2), published(root, keep=2)
    for _ in ("after a bad night", "after the next one, which followed the rollback"):
        assert cli("rollback", root).code == 0
        assert (root / "_symlink_format_manifest/manifest").read().decode() == f"{root}/snapshots/{first}/{PART}\n"
        assert "no snapshot from before" in cli("rollback", root).error
        assert Output.open(root).latest == first
        published(root, keep=2)


@pytest.mark.parametrize(
    ("pointer", "cause"),
    [
        (b"{", "damaged"),
        (b'{"format_version": 2}', "newer"),
        (b'{"format_version": 1, "snapshot": "../x"}', "not name"),
    ],
)
def test_a_strange_pointer_is_never_followed(tmp_path, pointer, cause):
    (tmp_path / "latest.json").write_bytes(pointer)
    with pytest.raises(StorageError, match=cause):
        Output.open(locate(tmp_path))
