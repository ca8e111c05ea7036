import pytest

from revsum.errors import ConfigError, RaceError
from revsum.storage import locate


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path):
    return locate(tmp_path / "out" if request.param == "disk" else request.getfixturevalue("s3"))


def test_only_one_of_two_conditional_writes_lands(folder):
    file = folder / "pointer"
    assert file.replace(b"first", None)
    assert not file.replace(b"rival", None)
    _, tag = file.read_tagged()
    assert file.replace(b"second", tag)
    assert not file.replace(b"late", tag)
    assert file.read() == b"second"


def test_a_folder_lists_and_deletes_its_own_files_alone(folder):
    for name in ("a/one", "a/b/two", "ab/three"):
        (folder / name).write(b"x")
    assert (folder / "a").files() == ["b/two", "one"]
    (folder / "a").delete(["b/two"])
    assert folder.files() == ["a/one", "ab/three"]


def test_a_folder_has_one_writer(tmp_path):
    with locate(tmp_path).lock(), pytest.raises(RaceError, match="Another run"), locate(tmp_path).lock():
        pass


def test_credentials_in_a_uri_are_refused_and_not_echoed():
    with pytest.raises(ConfigError) as raised:
        locate("s3a://AKIA:hunter/2@bucket/key")
    assert "hunter" not in str(raised.value)
