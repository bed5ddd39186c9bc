"""Where the edge detector looks, and how its proposals become one box for each fish."""

from itertools import combinations

import numpy as np
import pytest

from harness.support import ROOT
from shoalwatch.demo.reef import Reef
from shoalwatch_agent.detection.examiner import Examiner
from shoalwatch_agent.detection.large import tile_spans
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.detection.regions import regions_around
from shoalwatch_agent.detection.sight import Sight
from shoalwatch_agent.geometry.boxes import iou
from shoalwatch_agent.tracking.track import Track
from shoalwatch_agent.video.frames import Frame, Picture
from shoalwatch_models.bundle import SHIPPED

NOTHING_FOLLOWED = np.zeros((0, 4))


def sight_of(fish):
    reef = Reef()
    now, empty = (Picture.from_bgr(reef.picture(np.array(shown))) for shown in (fish, [[-99, 0, 1]]))
    mask = 255 * (abs(now.y.astype(int) - empty.y) > 20).astype(np.uint8)
    return Sight(now, empty, np.zeros_like(now.u), empty.y, mask), reef.boxes(np.array(fish))


@pytest.mark.parametrize("seed", range(30))
def test_regions_hold_all_that_moves_or_is_followed_and_nothing_twice(seed):
    random = np.random.default_rng(seed)
    height, width = 2 * random.integers(40, 250, 2)
    mask, covered = np.zeros((2, height, width), np.uint8)
    for x, y in random.integers((width - 16, height - 16), size=(random.integers(6), 2)):
        mask[y : y + 8, x : x + 8] = 255
    followed = np.array([[*random.uniform(0, (width - 30, height - 20)), 20, 10]])
    for left, top, right, bottom in regions_around(mask, followed):
        assert (left % 32, top % 32, right % 2, bottom % 2) == (0, 0, 0, 0)
        covered[top:bottom, left:right] += 1
    x, y = followed[0, :2].astype(int)
    assert (covered.max(), covered[mask > 0].all(), covered[y : y + 10, x : x + 20].all()) == (1, True, True)


def test_a_still_scene_has_no_regions_and_a_busy_one_is_looked_at_whole():
    assert regions_around(np.zeros((270, 480), np.uint8), NOTHING_FOLLOWED) == []
    assert regions_around(np.full((270, 480), 255, np.uint8), NOTHING_FOLLOWED) == [(0, 0, 480, 270)]


def test_a_fish_has_the_same_box_in_its_region_as_in_the_whole_picture():
    sight, _ = sight_of([[200, 90, 36]])
    network, regions = FishNetwork(SHIPPED / "detector"), regions_around(sight.mask, NOTHING_FOLLOWED)
    assert regions != [sight.whole]
    whole, part = network.find(sight)[:1], network.find(sight, regions, longest=50)[:1]
    assert iou(whole, part)[0, 0] > 0.85
    assert part[0, 4] == pytest.approx(whole[0, 4], abs=0.1)


@pytest.mark.parametrize("length", [24, 60, 120, 220])
def test_a_fish_of_any_length_gets_one_box(length):
    sight, truth = sight_of([[160, 110, length]])
    found = FishNetwork(SHIPPED / "detector").find(sight)
    assert (iou(found[found[:, 4] >= 0.5], truth) > 0.5).tolist() == [[True]]


def test_a_detector_from_the_first_release_still_finds_fish():
    sight, truth = sight_of([[200, 90, 36]])
    network = FishNetwork(ROOT / "tests/stored/0.1.0/detector")
    assert iou(network.find(sight)[:1], truth)[0, 0] > 0.5
    assert network.manifest.profiles == ("reef",)


@pytest.mark.parametrize("patches", [1, 20, 34, 35, 62, 63, 183])
def test_the_large_models_tiles_cover_a_side_and_share_out_its_boxes(patches):
    spans = list(tile_spans(14 * patches))
    assert (spans[0][0], spans[-1][1]) == (0, 14 * patches)
    assert all((end - start) % 14 == 0 for start, end, _, _ in spans)
    assert all(first[3] <= second[2] for first, second in combinations(spans, 2))
    assert all(start + 30 < least for start, _, least, _ in spans[1:])


@pytest.mark.parametrize(("box", "is_a_fish"), [([130, 83, 60, 34], True), ([130, 195, 60, 34], False)])
def test_what_goes_nowhere_counts_only_if_the_large_model_sees_a_fish(box, is_a_fish):
    picture = Picture.from_bgr(Reef().picture(np.array([[160, 100, 60]])))
    examiner, track = Examiner(), Track(1)
    for number in range(20):
        track.add(number / 10, [*box, 0.8], 1.0)
        examiner.examine(Frame(number + 1, number / 10, picture, (320, 240)), [track])
    assert (track.certainty > 0.7, track.certainty < 0.1) == (is_a_fish, not is_a_fish)
