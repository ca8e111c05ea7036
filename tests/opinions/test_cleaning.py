import pytest

from revsum.opinions.cleaning import clean, plain
from revsum.opinions.language import is_english


@pytest.mark.parametrize(
    ("raw", "read"),
    [
        ("Good.<br /><br />Cheap too", "Good. Cheap too"),
        ("A &#34;pro&#34; tool &amp;amp; case", 'A "pro" tool & case'),
        ("Worth the hype.First it\xa0fits", "Worth the hype. First it fits"),
        ('<div id="video-block-1" class="a-section"></div>&nbsp;Nice', "Nice"),
        ("Length:: 0:41 Mins Works", "Works"),
        ("<script>play(1)</script>Fine", "Fine"),
        ("Like the [[ASIN:B00X Blue Mug]] a lot", "Like the Blue Mug a lot"),
        ("Fits if you are <5 ft and >90 lb", "Fits if you are <5 ft and >90 lb"),
    ],
)
def test_markup_never_reaches_the_model(raw, read):
    assert clean(raw) == read


@pytest.mark.parametrize("cell", ["nan", "NaN", "NULL", " N/A ", "\\N", "<br/>"])
def test_an_exported_empty_cell_is_empty(cell):
    assert plain(cell) == ""


@pytest.mark.parametrize(
    "text", ["ok", "five stars", "the pico de gallo and el pastor were good", "great café", "👍", "fits well, a+"]
)
def test_english_and_doubtful_reviews_are_read(text):
    assert is_english(text)


@pytest.mark.parametrize(
    "text",
    [
        "muy bueno",
        "la correa se rompió en una semana y no la pude cambiar",
        "das gerät ist leider nicht dicht",
        "je ne le recommande pas",
        "очень хороший чайник",
        "とても良い商品です",
    ],
)
def test_other_languages_are_not(text):
    assert not is_english(text)
