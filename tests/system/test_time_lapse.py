"""Still pictures in a watched folder."""

from contextlib import closing
from threading import Event

import cv2
import numpy as np

from harness.footage import film
from harness.pictures import RedFinder, photograph
from shoalwatch_agent.service.running import serve
from shoalwatch_agent.stills import pipeline

COUNTS = """
    SELECT file, max_n FROM clips LEFT JOIN clip_counts ON clip = id AND species = 'all fish'
    WHERE current AND file LIKE '%.jpg' ORDER BY start
"""


def test_each_picture_counts_once_as_they_come_and_go_and_none_raises_an_alert(site, monkeypatch):
    finder = RedFinder()
    monkeypatch.setattr(pipeline, "shipped_large_model", lambda: finder)
    folder = site.folder / "lapse"
    oldest = photograph(folder / "20240601-1000.jpg", 1)
    for clock in ("1100", "1130", "1200"):
        cv2.imwrite(str(folder / f"20240601-{clock}.jpg"), np.zeros((160, 240, 3), np.uint8))
    site.centre()
    site.configure(folder, camera={"profile": "tank"}, site={"timezone": "UTC"})
    with closing(site.agent()):
        site.until(COUNTS, 4)

    oldest.unlink()
    film(folder / "stray.mp4", 1)
    late = photograph(folder / "20240601-1030.jpg", 2)
    whole = late.read_bytes()
    late.write_bytes(whole[:2000])
    photograph(folder / "20240601-1300.jpg", 3)
    site.agent()
    site.until(COUNTS, 5)
    late.write_bytes(whole)
    assert [max_n for _, max_n in site.until(COUNTS, 6)] == [1, 2, None, None, None, 3]
    assert finder.looks == 3
    assert site.rows("SELECT type FROM alerts WHERE camera IS NOT NULL") == []


def test_thumbnails_stay_thumbnails_when_their_videos_are_deleted(site):
    folder = site.folder / "recorder"
    video = film(folder / "20240601-1000.mp4", 1)
    photograph(folder / "20240601-1000.jpg")
    site.centre()
    config = site.configure(folder)
    with closing(site.agent()):
        site.until("SELECT id FROM clips")
    video.unlink()
    serve(config, Event(), once=True)
    assert site.rows("SELECT file FROM clips") == [(video.name,)]
