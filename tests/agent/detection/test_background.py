from itertools import chain

import numpy as np
import pytest

from harness.footage import analysed, frames_of
from shoalwatch.demo.reef import HEIGHT, WIDTH, Reef
from shoalwatch_agent.detection.background import Background
from shoalwatch_agent.geometry.boxes import centres, iou, region
from shoalwatch_agent.summaries.clips import BOX
from shoalwatch_agent.video.opening import read_opening

NO_FISH = np.zeros((0, 3))


def masks(frames, model="vibe"):
    opening = read_opening(frames)
    background = Background(opening, model)
    return [background.apply(frame, np.zeros((0, 4))) > 0 for frame in chain(opening, frames)]


@pytest.mark.parametrize(("rests_s", "clean_from_s"), [(0, 1), (2, 3), (8, 14)])
def test_no_lasting_ghost_where_a_fish_began(rests_s, clean_from_s):
    reef = Reef()

    def fish(time_s):
        return np.array([[60 + 80 * max(time_s - rests_s, 0), 70, 40]])

    seen = masks(frames_of(lambda time_s: reef.picture(fish(time_s)), 16))
    where = region(reef.boxes(fish(0))[0])
    assert max(mask[where].mean() for mask in seen[clean_from_s * 10 :]) < 0.02


@pytest.mark.parametrize("method", ["network", "blobs"])
@pytest.mark.parametrize("model", ["vibe", "gmm"])
def test_a_fish_that_holds_still_stays_counted(method, model):
    reef = Reef()

    def fish(time_s):
        return np.array([[min(-300 + 50 * time_s, 150), 70, 40]])

    frames = frames_of(lambda time_s: reef.picture(fish(time_s)), 90, fps=5)
    (clip,), _, rows = analysed(frames, detection={"method": method, "background": model})
    assert [window.fish for window in clip.windows[1:]] == [1] * 8
    assert clip.all_fish.tracks == 1
    assert iou(rows[-1:, BOX], reef.boxes(fish(90)))[0, 0] > 0.5


def lamp(_):
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    return 0.6 * (1 + 0.7 * np.exp(-((x - 200) ** 2 + (y - 100) ** 2) / 2 / 70**2))[..., None]


@pytest.mark.parametrize(
    "light",
    [lambda _: 0.35, lambda _: 0.95, lambda since_s: 0.6 - 0.1 * min(since_s, 3), lamp],
    ids=["cloud", "sun", "slow cloud", "lamp"],
)
def test_a_change_of_light_does_not_flood_the_frame(light):
    reef = Reef()
    seen = masks(frames_of(lambda time_s: reef.picture(NO_FISH, 0.6 if time_s < 8 else light(time_s - 8)), 14))
    assert max(mask.mean() for mask in seen) < 0.06


def test_a_large_fish_is_not_taken_for_a_change_of_light():
    reef = Reef()
    fish = np.array([[160, 80, 200]])
    seen = masks(frames_of(lambda time_s: reef.picture(NO_FISH if time_s < 8 else fish), 9))
    assert seen[-1][50:110, 140:220].mean() > 0.9


@pytest.mark.parametrize(("regions", "found_above"), [([], True), ([[0, 0, 1, 0.5]], False)])
def test_nothing_is_found_in_a_masked_region(regions, found_above):
    reef = Reef()
    frames = frames_of(lambda time_s: reef.picture(reef.fish_at(time_s)), 8)
    (clip,), _, rows = analysed(frames, detection={"masks": regions})
    _, y = centres(rows[:, BOX]).T
    assert (y < HEIGHT / 2).any() == found_above
    assert clip.view == "clear"
    assert clip.all_fish.max_n > 0
