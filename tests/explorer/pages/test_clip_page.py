import pytest
from playwright.sync_api import expect

from harness.footage import film
from harness.support import shoalwatch, table

pytestmark = pytest.mark.xdist_group("browser")
IS_PAINTED = "canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"


def test_a_clips_video_is_fetched_from_its_device_and_played_with_its_boxes(visit, site):
    site.centre()
    site.configure(film(site.folder / "a.mp4", 25))
    site.agent()
    site.until("SELECT 1 FROM thumbnails", 3)
    page = visit(site.master, "/clips")
    page.locator("main a.card").nth(1).click()
    page.button("Fetch the video").click()
    page.wait_for_function("() => document.querySelector('video')?.readyState > 1", timeout=90_000)
    # The file's one key frame is 10 s before this clip.
    page.evaluate("document.querySelector('video').currentTime = 15")
    page.wait_for_function("() => !document.querySelector('video').seeking")
    page.wait_for_timeout(300)

    shoalwatch("analyse", site.folder / "a.mp4", "--out", site.folder, "--config", site.config)
    boxes = table((site.folder / "a.detections.csv").read_text())
    boxes_in_frame = sum(row["frame"] == "151" for row in boxes)
    assert boxes_in_frame > 0
    in_view = page.locator("table", has_text="Tracks so far").locator("td:nth-child(2)")
    assert sum(map(int, in_view.all_inner_texts())) == boxes_in_frame
    assert page.locator("video + canvas").evaluate(IS_PAINTED)

    ((name,),) = site.rows("SELECT id FROM clips WHERE offset_s = 10")
    viame = shoalwatch("export", "viame", "--clip", name, "--db", site.db).stdout
    viame_rows = [line.split(",") for line in viame.splitlines()[1:]]
    exported = [(track, int(frame) + 1) for track, _, frame, *_ in viame_rows]
    analysed = [(row["track"], int(row["frame"])) for row in boxes if 100 < int(row["frame"]) <= 200]
    assert sorted(exported) == sorted(analysed)


def test_events_have_a_rate_and_lead_to_their_video(visit, seeded):
    page = visit(seeded, "/events?by=hour")
    rates = page.curve()
    assert rates[6] > 0
    assert rates[16] > 3 * rates[6]
    assert rates[5] is None
    page.locator("tbody a").first.click()
    expect(page.get_by_text("grazing per fish-minute")).to_be_visible()
    expect(page.button("Fetch the video")).to_be_visible()
