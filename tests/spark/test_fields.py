import pytest

from revsum.config import Columns, Input
from revsum.errors import InputError
from revsum.spark.layouts import Layout
from revsum.spark.readers import standardize
from revsum.spark.rows import date_order, review_rows


def parsed(spark, column, cells, **settings):
    frame = spark.createDataFrame(
        [("p", str(cell), cell) for cell in cells], f"product_id string, text string, {column} string"
    )
    rows = review_rows([standardize(frame, Layout.reviews(Columns()), "rows")], Input(**settings))
    return dict(rows.selectExpr("text", f"coalesce(problem, string({column}))").collect())


def test_dates_are_read_in_every_usual_spelling(spark):
    midnight = (
        "2015-09-04|2015/9/4|2015.09.04|20150904|1441324800|1441324800.0|1441324800000|1441324800000000|42251|"
        "09 4, 2015|September 4, 2015|Sept. 4th 2015|4 SEP 2015|04-Sep-15|Friday, 4 September 2015|"
        "Reviewed in the United States on September 4, 2015|09/04/2015|9/4/15|2015-09-04T02:00:00+02:00"
    )
    evening = (
        "2015-09-04T21:30:00.000Z|2015-09-04 21:30|9/4/2015 9:30 PM|Fri, 04 Sep 2015 21:30:00 GMT|2015-09-04 9:30pm"
    )
    expected = {
        **dict.fromkeys(midnight.split("|"), "2015-09-04 00:00:00"),
        **dict.fromkeys(evening.split("|"), "2015-09-04 21:30:00"),
        **dict.fromkeys(["", "NaT", "NULL", "0"]),
        **dict.fromkeys(["soon", "2015", "2015-02-31", "31/31/2015", "1e99", "9999-01-01", "-5"], "bad_date"),
    }
    assert parsed(spark, "date", expected, date_order="mdy") == expected
    assert set(parsed(spark, "date", ["04.09.2015", "4.9.15"]).values()) == {"2015-09-04 00:00:00"}


def test_the_order_of_day_and_month_is_inferred_and_never_guessed(spark):
    shown = parsed(spark, "date", ["04/09/2015", "25/09/2015", "09/25/2015", "9/9/2015"])
    either, day_first, month_first, no_matter = (
        shown[cell] for cell in ("04/09/2015", "25/09/2015", "09/25/2015", "9/9/2015")
    )
    assert date_order([either, day_first], "f") == "dmy"
    assert date_order([either, month_first], "f") == "mdy"
    assert no_matter == "2015-09-09 00:00:00"
    for problems in ([either], [day_first, month_first]):
        with pytest.raises(InputError, match=r"input\.date_order"):
            date_order(problems, "f")


def test_ratings_are_read_in_every_usual_spelling(spark):
    expected = {
        **dict.fromkeys(["4", " 4.0 ", "4,0", "4 stars", "4.0 out of 5 stars", "4/5"], "4.0"),
        **dict.fromkeys(["", "nan", "N/A", "0"]),
        **dict.fromkeys(["good", "9", "-1", "4/10"], "bad_rating"),
    }
    assert parsed(spark, "rating", expected) == expected
