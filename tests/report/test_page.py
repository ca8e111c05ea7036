import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.reviews import CHECKED, cli, made_up, night, sample_by_product, save

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def out(spark, tmp_path_factory):
    folder, products = tmp_path_factory.mktemp("report"), sample_by_product()
    kept = [*products["kettle-01"], *products["pizzeria-01"]]
    odd = [row | {"product_name": MARKUP, "text": f"&lt;b&gt;{row['text']}"} for row in made_up("odd" + "d" * 90)]
    night(save(folder / "1.jsonl", [*kept, *made_up("gone")]), folder / "out", *CHECKED)
    night(save(folder / "2.jsonl", [*kept, *products["charger-01"], *odd]), folder / "out", *CHECKED)
    return folder / "out"


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def page(browser, out, tmp_path):
    assert cli("report", out, "--output", tmp_path / "report.html").code == 0
    opened, troubles = browser.new_page(), []
    for event in ("console", "pageerror", "dialog"):
        opened.on(event, lambda trouble: troubles.append(trouble))
    opened.goto((tmp_path / "report.html").as_uri())
    yield opened
    opened.close()
    assert not troubles


def names(page):
    return page.locator("article:not([hidden]) h2").all_text_contents()


def test_alerts_come_first_and_search_sort_and_changes_work(page):
    expect(page.locator("#totals")).to_contain_text("2 new, 1 gone, 0 with another summary")
    expect(page.locator("article").first.locator(".alerts")).to_contain_text("Fire or shock")
    page.select_option("#order", "highest")
    ratings = [float(text.split()[0]) for text in page.locator(".ratings h3").all_text_contents()]
    assert ratings == sorted(ratings, reverse=True) != sorted(ratings)
    page.fill("#search", "KETTLE steel")
    assert names(page) == ["Stainless Steel Electric Kettle, 1.7 L"]
    page.fill("#search", "")
    page.check("#changed")
    assert sorted(names(page)) == [MARKUP, "Dual-Port USB-C Wall Charger, 30 W"]


def test_a_sentence_opens_its_quote(page):
    sentence = page.locator(".summary details").first
    expect(sentence.locator("blockquote")).to_be_hidden()
    sentence.locator("summary").click()
    expect(sentence.locator("blockquote")).to_contain_text("charger-01-r")


def test_review_text_stays_text_and_fits_a_phone(page):
    assert page.locator("main img, blockquote b").count() == 0
    assert "<b>The" in page.locator("main").text_content()
    page.set_viewport_size({"width": 360, "height": 4000})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_large_catalogue_shows_a_stated_number(out, tmp_path):
    cli("report", out, "--output", tmp_path / "few.html", "--set", "report.products=1")
    text = (tmp_path / "few.html").read_text()
    assert (text.count("<article"), "This page holds 1 of them" in text, "Wall Charger" in text) == (1, True, True)


def test_a_wrong_place_is_explained(out, tmp_path):
    assert cli("report", tmp_path, "--output", tmp_path / "r.html").code == 4
    assert cli("report", out, "--output", out / "latest.json").code == 2
