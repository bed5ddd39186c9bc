"""From and To, on Explore and on Tanks. The browser takes a date's month, then its day, then its year."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("browser")
# Slow enough for the server to answer between two keys.
KEY_DELAY_MS = 150


def type_date(page, title, keys):
    page.get_by_label(title, exact=True).press_sequentially(keys, delay=KEY_DELAY_MS)


def first_day_drawn(page):
    """On both pages, the second trace has a point for each step."""
    first_time = page.traces()[1]["x"][0]
    return first_time.partition(" ")[0]


def parameters(page):
    return parse_qs(urlsplit(page.url).query)


@pytest.mark.parametrize("path", ["/tanks", "/explore"])
def test_a_typed_date_is_the_one_that_is_used_and_back_undoes_it_in_one_step(visit, seeded_sqlite, path):
    page = visit(seeded_sqlite, path)
    page.wait_for_chart()
    first_day = page.get_by_label("From", exact=True).input_value()
    type_date(page, "From", "07102025")
    expect(page.get_by_label("From", exact=True)).to_have_value("2025-07-10")
    assert parameters(page)["start"] == ["2025-07-10"]
    assert first_day_drawn(page) == "2025-07-10"
    expect(page.errors()).to_have_count(0)

    page.go_back()
    expect(page.get_by_label("From", exact=True)).to_have_value(first_day)
    assert parameters(page) == {}


@pytest.mark.parametrize("path", ["/tanks", "/explore"])
def test_to_before_from_is_kept_and_explained_and_shows_no_old_figures(visit, seeded_sqlite, path):
    page = visit(seeded_sqlite, f"{path}?start=2025-07-10&end=2025-07-15")
    page.wait_for_chart()
    type_date(page, "To", "07022025")
    expect(page.get_by_text("To is before From")).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_be_hidden()

    page.reload()
    expect(page.get_by_text("To is before From")).to_be_visible()
    expect(page.get_by_label("To", exact=True)).to_have_value("2025-07-02")
    page.get_by_label("To", exact=True).fill("2025-07-14")
    assert first_day_drawn(page) == "2025-07-10"
    expect(page.get_by_text("To is before From")).to_be_hidden()
    expect(page.errors()).to_have_count(0)


@pytest.mark.parametrize("link", ["Export", "Data"])
def test_a_date_typed_just_before_a_click_goes_with_it(visit, seeded_sqlite, link):
    page = visit(seeded_sqlite, "/explore")
    page.wait_for_chart()
    page.get_by_label("From", exact=True).press_sequentially("07102025")
    page.get_by_role("link", name=link, exact=True).click(delay=400)
    expect(page.get_by_role("heading", name="Tables")).to_be_visible()
    assert parameters(page)["start"] == ["2025-07-10"]


def test_half_a_date_is_kept_and_said_not_to_apply(visit, seeded_sqlite):
    page = visit(seeded_sqlite, "/explore")
    page.wait_for_chart()
    type_date(page, "From", "0710")
    page.get_by_label("Apply verdicts").check()
    expect(page.get_by_text("From is not a whole date")).to_be_visible()
    page.wait_for_chart()
    assert parameters(page) == {"reviewed": ["true"]}

    page.get_by_label("From", exact=True).focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    page.keyboard.type("2025")
    expect(page.get_by_label("From", exact=True)).to_have_value("2025-07-10")
    expect(page.get_by_text("From is not a whole date")).to_be_hidden()
