"""The pages in Chromium, over the demo's simulated history. The reef is at UTC+10, and the browser at UTC-7."""

import re
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.support import NOON, alert, clip, deliver, film, place_of, program, query, shoalwatch, table, wait_for
from shoalwatch.demo.history.reef import CREPUSCULAR, weeks_of
from shoalwatch.demo.history.seeding import seed_history
from shoalwatch_explorer import accounts
from shoalwatch_sync.master.backup import move
from shoalwatch_sync.master.database import open_master, utc_now, writing
from shoalwatch_sync.master.escalation import review
from shoalwatch_sync.master.notices import opened_queue
from shoalwatch_sync.notifications.dispatcher import Dispatcher
from shoalwatch_sync.notifications.targets import Target
from shoalwatch_sync.records import Deployment

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=30_000)
NOW = datetime(2025, 7, 16, 3, 5, tzinfo=UTC)
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    seed_history(master := open_master(str(path := tmp_path_factory.mktemp("history") / "master.db"), write=True), NOW)
    master.dispose()
    return path


@pytest.fixture
def seeded(history, master):
    move(source := open_master(str(history), write=False), master)
    source.dispose()
    return master


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-background-networking"])


@pytest.fixture
def visit(browser, serve):
    """No page may throw, break its content policy, or ask anything of another host."""
    faults, context = [], browser.new_context(timezone_id="America/Phoenix")

    def opened(master, path, **options):
        page, address = context.new_page(), serve(master, **options).address
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith((address, "data:", "blob:")) or faults.append(request.url)
        )
        page.address = address
        page.goto(address + path)
        return page

    yield opened
    context.close()
    assert faults == []


def settled(page):
    page.locator("main:not([aria-busy]) .js-plotly-plot").wait_for()
    return page.evaluate("document.querySelector('.js-plotly-plot').data.map(({name, x, y}) => ({name, x, y}))")


def curve(page, index=0):
    trace = settled(page)[index]
    return dict(zip(trace["x"], trace["y"], strict=True))


def bar(page, facet, name):
    return page.get_by_role("region", name=facet).get_by_role("button", name=f"{name}:")


def test_a_species_peaks_at_dawn_and_dusk_on_one_camera_by_the_sites_clock(visit, seeded):
    page = visit(seeded, "/explore")
    page.get_by_label("Along").select_option("hour")
    bar(page, "Species", CREPUSCULAR).click()
    bar(page, "Camera", "coral-bay/north").press("Enter")
    north = curve(page)
    assert set(sorted(range(6, 18), key=north.get)[-2:]) == {7, 17}
    assert min(north[7], north[17]) > 3 * north[12]
    assert (north[2], north[5]) == (None, None)  # Not filmed, and too dark: neither is a zero.
    expect(bar(page, "Camera", "coral-bay/north")).to_be_focused()

    page.get_by_role("button", name="Pin this curve").click()
    bar(page, "Camera", "coral-bay/south").click()
    settled(page)
    bar(page, "Camera", "coral-bay/north").click()
    settled(page)
    page.reload()
    south = curve(page)
    assert curve(page, 1) == north
    assert max(south[7], south[17]) < 1.5 * south[12]

    page.get_by_text("As a table").click()
    page.get_by_role("link", name="7", exact=True).click()
    expect(page.locator("main h2").first).to_have_text("Wed 16 Jul 2025, 07:50 AEST")


def test_a_week_with_few_clips_is_told_from_a_week_of_murky_water(visit, seeded):
    sparse, murky = (f"{monday:%Y-%m-%d}" for monday in weeks_of(NOW))
    usual = f"{weeks_of(NOW)[0] + timedelta(weeks=1):%Y-%m-%d}"
    page = visit(seeded, "/explore?by=week&metric=tracks")
    tracks, murky_h = curve(page), curve(page, 2)
    assert max(tracks[sparse], tracks[murky]) < 0.5 * tracks[usual]
    assert (murky_h[sparse], murky_h[murky]) == (0, 3 * 5 * 12)

    page.get_by_label("Measure").select_option("tracks_per_hour")
    rate = curve(page)
    assert rate[sparse] == pytest.approx(rate[usual], rel=0.1)
    assert rate[murky] < 0.5 * rate[usual]

    page.get_by_label("Along").select_option("date")
    assert list(curve(page).values()).count(None) == 5
    bar(page, "Week of the year", f"week {weeks_of(NOW)[1].isocalendar().week}").click()
    expect(bar(page, "State of the view", "view murky")).to_have_attribute("title", re.compile("from 180 h observed"))
    settled(page)
    page.locator(".scatterlayer .point").nth(1).click(force=True)
    expect(page.locator("main a.card").first).to_contain_text("Tue 08 Jul 2025, 17:50 AEST")
    expect(page.locator("main a.card").first).to_contain_text("view murky")


def test_an_alert_goes_from_raised_to_acknowledged_on_a_phone_and_text_stays_text(visit, master):
    with writing(master) as connection:
        accounts.put(connection, "night shift", "staff", "correct horse")
    page, trick = visit(master, "/alerts", public=True), '<img src=x onerror="throw 1">'
    page.set_viewport_size(PHONE)
    page.get_by_label("Name").fill("Night shift ")
    page.get_by_label("Password").fill("correct horse")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No open alerts")).to_be_visible()
    place = {"camera": "cam1", "profile": "tank", "timezone": "Australia/Brisbane", "latitude": None, "longitude": None}
    deliver(master, Deployment(id="d", site=trick, **place), alert(message=trick))
    page.get_by_role("link", name=f"Cannot see at {trick}, cam1").click()
    expect(page.get_by_text("Sat 01 Jun 2024, 22:00 AEST")).to_be_visible()
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator("[data-state]")).to_have_text("acknowledged by night shift")
    page.get_by_label("Comment").fill(trick)
    page.keyboard.press("Enter")
    expect(page.get_by_text(f"night shift commented: {trick}")).to_be_visible()
    page.get_by_role("button", name="Shelve 8 h").click()
    expect(page.locator("[data-state]")).to_contain_text("shelved until")
    (row,) = table(shoalwatch("export", "alerts", "--db", place_of(master)).stdout)
    assert (row["state"], row["acknowledged_by"]) == ("shelved", "night shift")


def test_a_correction_reaches_the_exports_and_a_training_folder(visit, seeded, tmp_path):
    page = visit(seeded, "/review?species=Amphiprion+clarkii")
    page.locator(".crop").first.wait_for()
    certainties = [
        int(text.partition("%")[0]) for text in page.locator(".likeness").first.locator(".crop").all_inner_texts()
    ]
    assert certainties == sorted(certainties)
    total = page.locator(".crop").count()
    page.get_by_label("Your name").fill("=ecology")
    page.locator(".crop").first.click()
    page.get_by_label("It is really").fill("amphiprion  OCELLARIS")
    page.get_by_role("button", name="Correct").click()
    expect(page.locator(".crop")).to_have_count(total - 1)
    page.get_by_role("button", name="Choose these").first.click()
    page.keyboard.press("c")
    expect(page.get_by_role("heading", name="Measured precision")).to_be_visible()

    def downloaded(more):
        page.goto(f"{page.address}/data?species=Amphiprion+ocellaris{more}")
        with page.expect_download() as download:
            page.get_by_role("link", name="counts as CSV").click()
        return [row["tracks"] for row in table(download.value.path().read_text()) if row["tracks"] not in ("", "0")]

    assert (downloaded(""), downloaded("&reviewed=true")) == ([], ["1"])
    db = "--db", place_of(seeded)
    (row,) = table(shoalwatch("export", "verdicts", *db, "--species", "Amphiprion ocellaris").stdout)
    assert (row["machine_species"], row["verdict"], row["by"]) == ("Amphiprion clarkii", "corrected", "'=ecology")
    shoalwatch("export", "training", *db, "--out", tmp_path / "judged")
    from shoalwatch_agent.evaluation.species_folders import read_pictures

    assert {picture.species for picture in read_pictures(tmp_path / "judged")} == {
        "Amphiprion clarkii",
        "Amphiprion ocellaris",
    }


def test_a_clips_video_is_fetched_from_its_device_and_played_with_its_boxes(visit, site):
    site.centre()
    site.configure(film(site.folder / "a.mp4", 25))
    site.agent()
    site.until("SELECT 1 FROM thumbnails", 3)
    page = visit(site.master, "/clips")
    page.locator("main a.card").nth(1).click()
    page.get_by_role("button", name="Fetch the video").click()
    page.wait_for_function("() => document.querySelector('video')?.readyState > 1", timeout=90_000)
    page.evaluate(
        "document.querySelector('video').currentTime = 15"
    )  # The file's one key frame is 10 s before this clip.
    in_view = page.locator("table", has_text="Tracks so far").locator("td:nth-child(2)")
    page.wait_for_function("() => !document.querySelector('video').seeking")
    page.wait_for_timeout(300)
    shoalwatch("analyse", site.folder / "a.mp4", "--out", site.folder, "--config", site.config)
    boxes = table((site.folder / "a.detections.csv").read_text())
    assert sum(map(int, in_view.all_inner_texts())) == sum(row["frame"] == "151" for row in boxes) > 0
    assert page.evaluate(
        "(c => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean))"
        "(document.querySelector('video + canvas'))"
    )

    ((name,),) = site.rows("SELECT id FROM clips WHERE offset_s = 10")
    viame = [
        line.split(",")
        for line in shoalwatch("export", "viame", "--clip", name, "--db", site.db).stdout.splitlines()[1:]
    ]
    assert sorted((row[0], int(row[2]) + 1) for row in viame) == sorted(
        (row["track"], int(row["frame"])) for row in boxes if 100 < int(row["frame"]) <= 200
    )


@pytest.mark.parametrize("filled", [True, False])
def test_every_page_fits_a_phone_and_has_something_to_say(visit, master, request, filled):
    page = visit(request.getfixturevalue("seeded") if filled else master, "/")
    page.set_viewport_size(PHONE)
    for path in ("", "alerts", "explore", "clips", "events", "review", "tanks", "data", "accounts"):
        page.goto(f"{page.address}/{path}", wait_until="networkidle")
        expect(page.locator("main .card:visible").first).to_be_visible()
        assert page.locator(".empty:visible").count() == (not filled and path not in ("data", "accounts")), path
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
        expect(page.locator("#problem")).to_be_hidden()


def test_a_tank_has_a_map_for_each_phase_and_day_and_a_band(visit, seeded):
    page = visit(seeded, "/tanks")
    band, measured = settled(page)
    expect(page.get_by_role("img", name=re.compile("feeding, Tue 15 Jul"))).to_have_count(3)
    assert 1.0 < min(filter(None, measured["y"])) < 1.25
    assert 0.7 < min(filter(None, band["y"])) < 1.1


def test_a_species_name_cannot_put_a_link_in_a_chart(visit, master):
    deliver(master, clip(species='<a href="/x">fish</a>', start=NOON))
    page = visit(master, "/explore")
    page.get_by_role("region", name="Species").get_by_role("button").click()
    settled(page)
    expect(page.locator(".legendtext").first).to_have_text('<a href="/x">fish</a>')


def test_events_have_a_rate_and_lead_to_their_video(visit, seeded):
    page = visit(seeded, "/events?by=hour")
    rates = curve(page)
    assert rates[16] > 3 * rates[6] > 0
    assert rates[5] is None
    page.locator("tbody a").first.click()
    expect(page.get_by_text("grazing per fish-minute")).to_be_visible()
    expect(page.get_by_role("button", name="Fetch the video")).to_be_visible()


def test_the_tank_page_gives_a_study_that_needs_nothing_else(visit, seeded, tmp_path):
    page = visit(seeded, "/tanks?start=2025-07-11&end=2025-07-15")
    with page.expect_download(timeout=120_000) as download:
        page.get_by_role("button", name="Download the report").click()
    text = download.value.path().read_text()
    assert "These data are simulated" in text
    assert all(address.startswith("data:") for address in re.findall(r'(?:src|href)="([^"]*)', text))
    rows = {
        name: (int(df), p)
        for name, df, p in re.findall(r"<tr><td>([\w:]+)</td><td>(\d+)</td>.*?<td>([\d.]*)</td></tr>", text)
    }
    assert [df for df, _ in rows.values()] == [2, 1, 4, 2, 8, 4, 8]
    assert float(rows["feeding"][1]) < 0.01
    db = "--db", place_of(seeded), "--out", tmp_path / "study.html"
    shoalwatch("study", "tanks", *db, "--camera", "fjord-farm/tank1")
    assert "only one tank" in (tmp_path / "study.html").read_text()


def test_a_lower_bound_is_marked_from_the_total_to_its_clip(visit, sqlite):
    school = {"speed_bl_s": 0.62, "direction_deg": 170}
    window = {"start_s": 0, "end_s": 10, "observed_s": 10, "view": "crowded", "fish": 21, "max_n": 30, "activity": 9}
    windows = [window | {"measures": None, "lower_bound": True, "school": school}]
    deliver(
        sqlite, clip("night", view="night"), clip("school", 10, 30, view="crowded", lower_bound=True, windows=windows)
    )
    page = visit(sqlite, "/explore?metric=max_n")
    expect(page.locator("dl.large")).to_contain_text("MaxN≥ 30")
    bar(page, "State of the view", "view night").click()
    expect(page.locator("dl.large")).to_contain_text("MaxN2")
    page.goto(f"{page.address}/clips?view=crowded")
    page.get_by_text("lower bound").click()
    expect(page.get_by_role("row", name="all fish")).to_contain_text("≥ 30")
    expect(page.locator("main")).to_contain_text("Heading in the pictureleft")


def test_doubtful_times_are_marked_and_can_be_left_out(visit, sqlite):
    deliver(sqlite, clip("known", 0, 2), clip("guessed", 1500, 9, time_in_doubt=True, time_source="modified"))
    page = visit(sqlite, "/explore?metric=max_n&by=date")
    expect(page.locator("main")).to_contain_text("The time of 1 of these clips was guessed")
    assert [trace["y"] for trace in settled(page) if trace["name"] == "Time in doubt"] == [[None, 9]]
    page.get_by_label("Leave out doubtful times").check()
    expect(page.locator("dl.large")).to_contain_text("MaxN2")


def test_the_data_page_has_the_clips_that_explore_showed(visit, seeded):
    page = visit(seeded, "/explore")
    settled(page)
    page.get_by_role("link", name="Data", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="clips as CSV").click()
    assert {row["device"] for row in table(download.value.path().read_text())} == {"coral-bay"}


def test_a_notice_that_is_not_delivered_is_shown_beside_its_alert(visit, sqlite, webhook):
    webhook.status, targets = 500, [Target(url=webhook.url)]
    deliver(sqlite, alert())
    review(sqlite, targets, 900, utc_now())
    dispatcher = Dispatcher(partial(opened_queue, sqlite), targets, lambda: None, undelivered_s=0)
    wait_for(lambda: dispatcher.turn() or query(sqlite, "SELECT 1 FROM notices WHERE failures AND reported"))
    page = visit(sqlite, "/alerts")
    page.get_by_text("not delivered to 1 target").click()
    expect(page.get_by_role("row", name="WARNING: cannot see")).to_contain_text("not delivered, after")


def test_a_name_is_asked_for_once_and_two_reviewers_who_disagree_are_both_shown(visit, seeded):
    page = visit(seeded, "/review?species=Amphiprion+clarkii&judged=true")
    page.locator(".crop").first.click()
    page.keyboard.press("c")
    expect(page.get_by_text("Type your name first")).to_be_visible()
    page.get_by_label("Your name").fill("first")
    page.get_by_role("button", name="Confirm").click()
    page.locator(".crop", has_text="by first").click()
    page.get_by_label("Your name").fill("second")
    page.get_by_role("button", name="Reject").click()
    expect(page.locator(".crop", has_text="disputed")).to_have_text(re.compile("clarkii, by first.*no fish, by second"))
