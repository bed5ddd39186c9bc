"""The alert of a camera that cannot see."""

from datetime import UTC, timedelta

import numpy as np
import pytest

from harness.footage import analysed, frames_of
from harness.records import NOON
from shoalwatch.demo.reef import Reef
from shoalwatch_agent.alerts.camera_alerts import CameraAlerts
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.video.start_time import StartTime

TAIWAN = Site(latitude=21.95, longitude=120.75)


def darkened(from_s, to_s, seconds):
    reef = Reef()
    random = np.random.default_rng(0)

    def picture(time_s):
        image = reef.picture(reef.fish_at(time_s))
        if from_s <= time_s < to_s:
            return (0.03 * image + random.integers(-3, 4, image.shape)).clip(0, 255).astype(np.uint8)
        return image

    return frames_of(picture, seconds, fps=5)


def all_dark():
    return darkened(from_s=0, to_s=30, seconds=30)


def at(hour, zone=UTC):
    return StartTime(NOON + timedelta(hours=hour - 12), "option", False, zone)


def test_one_episode_is_one_alert_raised_and_then_cleared():
    _, (raised, cleared), _ = analysed(darkened(from_s=10, to_s=70, seconds=80))
    assert raised.id == cleared.id
    assert not raised.complete
    assert cleared.complete
    assert (raised.raised - NOON).total_seconds() == pytest.approx(30, abs=1)
    assert (cleared.cleared - NOON).total_seconds() == pytest.approx(75, abs=1)
    assert "dark" in raised.message


@pytest.mark.parametrize(
    ("start", "site", "camera", "expected"),
    [
        (at(12), Site(), {}, 1),
        (at(23), Site(), {}, 0),
        (at(12, None), Site(), {}, 0),
        (at(12), TAIWAN, {}, 0),
        (at(23), TAIWAN, {}, 1),
        (at(12), Site(), {"profile": "tank", "lit_hours": ["18:00", "06:00"]}, 0),
        (StartTime(NOON, "clock", False, None), Site(), {"lit_hours": ["00:00", "00:00"]}, 1),
        (at(23), Site(), {"profile": "tank", "lit_hours": ["18:00", "06:00"]}, 1),
    ],
    ids=["noon", "night", "no clock", "after sunset", "after sunrise", "lights out", "always lit", "lights on"],
)
def test_darkness_is_a_fault_only_when_it_should_be_light(start, site, camera, expected):
    _, alerts, _ = analysed(all_dark(), start, site, **camera)
    assert len(alerts) == expected


def test_an_alert_left_open_is_cleared_by_a_later_file_and_not_raised_again():
    _, (raised,), _ = analysed(all_dark())
    alerts = CameraAlerts(CameraSettings(), Site(), [raised])
    _, while_dark, _ = analysed(all_dark(), at(13), Site(), alerts)
    assert while_dark == []
    _, (cleared,), _ = analysed(darkened(from_s=0, to_s=0, seconds=10), at(14), Site(), alerts)
    assert cleared.id == raised.id
    assert cleared.complete
