import pytest

from revsum.config import load_config, parse_overrides
from revsum.errors import ConfigError
from tests.reviews import ROOT


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("decoding.beems", "decoding.beams"),
        ("decodng.beams", "decoding.beams"),
        ("beams", "decoding.beams"),
        ("input.colums.text", "input.columns.text"),
    ],
)
def test_a_misspelt_key_names_the_nearest(wrong, right):
    with pytest.raises(ConfigError, match=f"no setting {wrong}; did you mean {right}"):
        load_config(overrides={wrong: "3"})


@pytest.mark.parametrize("assignment", ["decoding.beams=0", "publish.keep=many", "input.since=soon", "beams"])
def test_a_wrong_value_is_refused_by_its_key(assignment):
    with pytest.raises(ConfigError, match=assignment.partition("=")[0]):
        load_config(overrides=parse_overrides([assignment]))


def test_flags_win_over_the_file(tmp_path):
    (tmp_path / "c.yaml").write_text("decoding: {beams: 2, min_tokens: 9}")
    assignments = ["decoding.beams=3", "input.columns.text=no", "spark.conf.spark.task.cpus=2"]
    config = load_config(tmp_path / "c.yaml", parse_overrides(assignments))
    assert (config.decoding.beams, config.decoding.min_tokens) == (3, 9)
    assert config.input.columns.text == "no"
    assert config.spark.conf == {"spark.task.cpus": "2"}


@pytest.mark.parametrize("file", sorted((ROOT / "conf").rglob("*.yaml")), ids=lambda file: file.name)
def test_the_shipped_settings_are_valid(file):
    assert load_config(file) != load_config()
