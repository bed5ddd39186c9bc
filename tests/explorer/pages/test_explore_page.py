import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from harness.records import NOON, clip, deliver
from harness.support import table
from shoalwatch.demo.history.reef import CREPUSCULAR, weeks_of

pytestmark = pytest.mark.xdist_group("browser")


def test_a_species_peaks_at_dawn_and_dusk_on_one_camera_by_the_sites_clock(visit, seeded):
    page = visit(seeded, "/explore")
    page.get_by_label("Along").select_option("hour")
    page.bar("Species", CREPUSCULAR).click()
    page.bar("Camera", "coral-bay/north").press("Enter")
    north = page.curve()
    daylight_hours = sorted(range(6, 18), key=north.get)
    assert set(daylight_hours[-2:]) == {7, 17}
    assert min(north[7], north[17]) > 3 * north[12]
    assert north[2] is None  # It was not filmed, which is not a zero.
    assert north[5] is None  # It was too dark.
    expect(page.bar("Camera", "coral-bay/north")).to_be_focused()

    page.button("Pin this curve").click()
    page.bar("Camera", "coral-bay/south").click()
    page.bar("Camera", "coral-bay/north").click()
    page.reload()
    south = page.curve()
    assert page.curve(1) == north
    assert max(south[7], south[17]) < 1.5 * south[12]

    page.get_by_text("As a table").click()
    page.get_by_role("link", name="7", exact=True).click()
    expect(page.locator("main h2").first).to_have_text("Wed 16 Jul 2025, 07:50 AEST")


def test_a_week_with_few_clips_is_told_from_a_week_of_murky_water(visit, seeded, end_of_history):
    sparse_monday, murky_monday = weeks_of(end_of_history)
    sparse = f"{sparse_monday:%Y-%m-%d}"
    murky = f"{murky_monday:%Y-%m-%d}"
    usual = f"{sparse_monday + timedelta(weeks=1):%Y-%m-%d}"
    page = visit(seeded, "/explore?by=week&metric=tracks")
    tracks = page.curve()
    assert tracks[sparse] < 0.5 * tracks[usual]
    assert tracks[murky] < 0.5 * tracks[usual]
    murky_h = page.curve(2)
    assert murky_h[sparse] == 0
    assert murky_h[murky] == 3 * 5 * 12

    page.get_by_label("Measure").select_option("tracks_per_hour")
    rate = page.curve()
    assert rate[sparse] == pytest.approx(rate[usual], rel=0.1)
    assert rate[murky] < 0.5 * rate[usual]

    page.get_by_label("Along").select_option("date")
    assert list(page.curve().values()).count(None) == 5
    page.bar("Week of the year", f"week {murky_monday.isocalendar().week}").click()
    expect(page.bar("State of the view", "view murky")).to_have_attribute("title", re.compile("from 180 h observed"))
    page.wait_for_chart()
    page.locator(".scatterlayer .point").nth(1).click(force=True)
    expect(page.locator("main a.card").first).to_contain_text("Tue 08 Jul 2025, 17:50 AEST")
    expect(page.locator("main a.card").first).to_contain_text("view murky")


def test_a_species_name_cannot_put_a_link_in_a_chart(visit, master):
    deliver(master, clip(species='<a href="/x">fish</a>', start=NOON))
    page = visit(master, "/explore")
    page.get_by_role("region", name="Species").get_by_role("button").click()
    page.wait_for_chart()
    expect(page.locator(".legendtext").first).to_have_text('<a href="/x">fish</a>')


def test_a_lower_bound_is_marked_from_the_total_to_its_clip(visit, sqlite):
    window = {"start_s": 0, "end_s": 10, "observed_s": 10, "view": "crowded", "fish": 21, "max_n": 30, "activity": 9}
    window |= {"measures": None, "lower_bound": True, "school": {"speed_bl_s": 0.62, "direction_deg": 170}}
    school = clip("school", 10, 30, view="crowded", lower_bound=True, windows=[window])
    deliver(sqlite, clip("night", view="night"), school)
    page = visit(sqlite, "/explore?metric=max_n")
    expect(page.locator("dl.large")).to_contain_text("MaxN≥ 30")
    page.bar("State of the view", "view night").click()
    expect(page.locator("dl.large")).to_contain_text("MaxN2")
    page.open("/clips?view=crowded")
    page.get_by_text("lower bound").click()
    expect(page.get_by_role("row", name="all fish")).to_contain_text("≥ 30")
    expect(page.locator("main")).to_contain_text("Heading in the pictureleft")


def test_doubtful_times_are_marked_and_can_be_left_out(visit, sqlite):
    deliver(sqlite, clip("known", 0, 2), clip("guessed", 1500, 9, time_in_doubt=True, time_source="modified"))
    page = visit(sqlite, "/explore?metric=max_n&by=date")
    expect(page.locator("main")).to_contain_text("The time of 1 of these clips was guessed")
    expect(page.locator("dl.large")).to_contain_text("MaxN9")
    (rings,) = [trace for trace in page.traces() if trace["name"] == "Time in doubt"]
    assert rings["y"] == [None, 9]
    page.get_by_label("Leave out doubtful times").check()
    expect(page.locator("dl.large")).to_contain_text("MaxN2")
    expect(page.locator("main")).not_to_contain_text("was guessed")


def test_the_data_page_has_the_clips_that_explore_showed(visit, seeded):
    def exported_devices():
        with page.expect_download() as download:
            page.get_by_role("link", name="clips as CSV").click()
        return {row["device"] for row in table(download.value.path().read_text())}

    page = visit(seeded, "/data")
    assert exported_devices() == {"coral-bay", "fjord-farm"}
    page.open("/explore")
    page.wait_for_chart()
    page.get_by_role("link", name="Data", exact=True).click()
    assert exported_devices() == {"coral-bay"}


def test_two_bars_chosen_before_the_first_answer_both_count(visit, sqlite):
    deliver(sqlite, clip("clear"), clip("murky", 10, view="murky"), clip("night", 20, view="night"))
    page = visit(sqlite, "/explore")
    page.wait_for_chart()
    with page.slow_link("GET"):
        page.bar("State of the view", "view murky").click()
        page.bar("State of the view", "view night").click()
    assert parse_qs(urlsplit(page.url).query) == {"view": ["murky", "night"]}
    expect(page.locator("dl.large")).to_contain_text("Clips2")


def test_a_click_survives_an_answer_that_comes_while_the_button_is_down(visit, sqlite):
    deliver(sqlite, clip("clear"), clip("murky", 10, view="murky"), clip("night", 20, view="night"))
    page = visit(sqlite, "/explore")
    page.wait_for_chart()
    with page.expect_response("**/api/v1/explore?*"), page.slow_link("GET"):
        page.bar("State of the view", "view murky").click()
        page.point_at(page.bar("State of the view", "view night"))
        page.mouse.down()
    page.wait_for_timeout(200)
    page.mouse.up()
    expect(page.locator("dl.large")).to_contain_text("Clips2")


def test_only_what_the_server_calls_a_filter_is_shown_and_passed_on(visit, sqlite):
    deliver(sqlite, clip())
    page = visit(sqlite, "/explore?hour=12&view=clear&colour=red")
    expect(page.button("Remove the filter")).to_have_text(["12:00 ×", "view clear ×"])  # noqa: RUF001
    page.get_by_role("link", name="Export").click()
    assert urlsplit(page.url).query == "hour=12&view=clear"
    expect(page.get_by_role("row", name="outages as CSV")).to_contain_text("Not filtered by hour, view")


def test_back_takes_the_controls_back_with_the_address(visit, sqlite):
    deliver(sqlite, clip())
    page = visit(sqlite, "/explore")
    page.get_by_label("Along").select_option("hour")
    page.get_by_label("Apply verdicts").check()
    page.wait_for_chart()
    page.go_back()
    page.wait_for_chart()
    expect(page.get_by_label("Apply verdicts")).not_to_be_checked()
    page.go_back()
    page.wait_for_chart()
    expect(page.get_by_label("Along")).to_have_value("date")
