"""Buttons that save, and errors that stay."""

import pytest
from playwright.sync_api import expect

from harness.records import alert, analysis, clip, deliver, query
from shoalwatch_sync.records import Deployment

pytestmark = pytest.mark.xdist_group("browser")


def alert_page(visit, master):
    deliver(master, alert())
    ((reference,),) = query(master, "SELECT reference FROM handling")
    return visit(master, f"/alerts/{reference}")


def answers(page, master):
    """Once the page has stopped waiting."""
    expect(page.locator("button[aria-busy=true]")).to_have_count(0)
    return [action for (action,) in query(master, "SELECT action FROM notes")]


def places_of_buttons(page):
    return [button.bounding_box() for button in page.locator("main button").all()]


@pytest.mark.parametrize("on_a_phone", [False, True])
def test_two_taps_on_acknowledge_do_not_also_shelve(visit, sqlite, on_a_phone):
    page = alert_page(visit, sqlite)
    if on_a_phone:
        page.act_as_a_phone()
    page.point_at(page.button("Acknowledge"))
    places = places_of_buttons(page)
    page.tap_twice(page.button("Acknowledge"))
    expect(page.locator("[data-state]")).to_contain_text("acknowledged")
    assert answers(page, sqlite) == ["acknowledged"]
    assert places_of_buttons(page) == places


def test_two_taps_in_the_list_acknowledge_one_alert_and_move_none(visit, sqlite):
    deliver(sqlite, alert("x", camera="cam1"), alert("y", camera="cam2"))
    page = visit(sqlite, "/alerts")
    page.act_as_a_phone()
    page.point_at(page.button("Acknowledge").first)
    titles = page.locator("main h2").all_inner_texts()
    places = places_of_buttons(page)
    page.tap_twice(page.button("Acknowledge").first)
    expect(page.locator("[data-state]")).to_have_text(["acknowledged by unnamed", "raised"])
    assert answers(page, sqlite) == ["acknowledged"]
    assert page.locator("main h2").all_inner_texts() == titles
    assert places_of_buttons(page) == places


def test_a_comment_waits_for_its_answer_and_is_sent_once(visit, sqlite):
    page = alert_page(visit, sqlite)
    page.get_by_label("Comment").fill("Wiped the lens")
    with page.slow_link("POST") as waiting:
        page.tap_twice(page.button("Add comment"))
        page.get_by_label("Comment").press("Enter")
        expect(page.button("Add comment")).to_have_attribute("aria-busy", "true")
        assert len(waiting) == 1
    assert answers(page, sqlite) == ["commented"]
    expect(page.get_by_label("Comment")).to_have_value("")


def test_a_failure_outlasts_the_polls_and_goes_when_the_same_button_succeeds(visit, sqlite):
    deliver(sqlite, alert())
    page = visit(sqlite, "/alerts")
    place = page.point_at(page.button("Acknowledge"))
    failure = page.errors().filter(has_text="Could not acknowledge")
    failed_poll = page.errors().filter(has_text="Could not bring this page up to date")
    with page.broken_link():
        page.button("Acknowledge").click()
        expect(failure).to_contain_text("The server cannot be reached")
        expect(failed_poll).to_be_visible()
    expect(failed_poll).to_have_count(0)
    expect(failure).to_be_visible()
    assert page.button("Acknowledge").bounding_box() == place

    page.button("Acknowledge").click()
    expect(failure).to_have_count(0)
    assert answers(page, sqlite) == ["acknowledged"]


def test_a_refused_archive_says_why_until_that_is_dismissed_or_mended(visit, sqlite):
    nowhere = Deployment(id="d", camera="cam1", profile="reef", site=None, timezone=None, latitude=None, longitude=None)
    deliver(sqlite, nowhere, analysis(), clip())
    page = visit(sqlite, "/data")
    page.get_by_label("Latitude").fill("95")
    page.get_by_label("Longitude").fill("150")
    page.button("Darwin Core").click()
    expect(page.errors()).to_contain_text("latitude")
    page.button("Dismiss").click()
    expect(page.errors()).to_have_count(0)

    page.button("Darwin Core").click()
    page.get_by_label("Apply verdicts").check()
    expect(page.errors()).to_contain_text("latitude")
    expect(page.get_by_label("Longitude")).to_have_value("150")
    page.get_by_label("Latitude").fill("-23")
    with page.expect_download():
        page.button("Darwin Core").click()
    expect(page.errors()).to_have_count(0)


def test_a_filter_that_is_refused_can_be_removed(visit, sqlite):
    deliver(sqlite, clip())
    page = visit(sqlite, "/explore?species=Amphiprion+klarkii")
    expect(page.errors()).to_contain_text("the nearest is 'Amphiprion clarkii'")
    page.button("Remove the filter").click()
    expect(page.locator("dl.large")).to_contain_text("Clips1")
    expect(page.errors()).to_have_count(0)
