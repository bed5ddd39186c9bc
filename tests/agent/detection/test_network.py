"""The edge detector, and how its proposals become one box for each fish."""

import numpy as np
import pytest

from harness.support import ROOT
from shoalwatch.demo.reef import Reef
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.detection.regions import regions_around
from shoalwatch_agent.detection.sight import Region, Sight
from shoalwatch_agent.geometry.boxes import CERTAINTY, iou
from shoalwatch_agent.video.frames import Picture
from shoalwatch_models.bundle import SHIPPED

NOTHING_FOLLOWED = np.zeros((0, 4))


def sight_of(fish):
    """And the true boxes."""
    reef = Reef()
    now = Picture.from_bgr(reef.picture(np.array(fish)))
    empty = Picture.from_bgr(reef.picture(np.array([[-99, 0, 1]])))
    mask = np.where(abs(now.y.astype(int) - empty.y) > 20, 255, 0).astype(np.uint8)
    return Sight(now, empty, np.zeros_like(now.u), empty.y, mask), reef.boxes(np.array(fish))


def test_a_fish_has_the_same_box_in_its_region_as_in_the_whole_picture():
    sight, _ = sight_of([[200, 90, 36]])
    network = FishNetwork(SHIPPED / "detector")
    regions = regions_around(sight.mask, NOTHING_FOLLOWED)
    assert regions != [sight.whole]
    whole = network.find(sight)[:1]
    part = network.find(sight, regions, longest=50)[:1]
    assert iou(whole, part)[0, 0] > 0.85
    assert part[0, CERTAINTY] == pytest.approx(whole[0, CERTAINTY], abs=0.1)


@pytest.mark.parametrize("length", [24, 60, 120, 220])
def test_a_fish_of_any_length_gets_one_box(length):
    sight, truth = sight_of([[160, 110, length]])
    found = FishNetwork(SHIPPED / "detector").find(sight)
    likely = found[found[:, CERTAINTY] >= 0.5]
    assert len(likely) == 1
    assert iou(likely, truth)[0, 0] > 0.5


def test_a_detector_from_the_first_release_still_finds_fish():
    sight, truth = sight_of([[200, 90, 36]])
    network = FishNetwork(ROOT / "tests/stored/0.1.0/detector")
    assert iou(network.find(sight)[:1], truth)[0, 0] > 0.5
    assert network.manifest.profiles == ("reef",)


def test_a_listener_hears_each_question_until_it_is_removed():
    one_fish, _ = sight_of([[200, 90, 36]])
    two_fish, _ = sight_of([[200, 90, 36], [80, 60, 50]])
    network = FishNetwork(SHIPPED / "detector")
    heard = []

    network.add_listener(heard.append)
    first = network.find(one_fish)
    second = network.find(two_fish)
    network.remove_listener(heard.append)
    network.find(one_fish)

    assert [exchange.answer.tolist() for exchange in heard] == [first.tolist(), second.tolist()]


def test_a_listener_can_put_the_same_question_to_another_model():
    sight, _ = sight_of([[200, 90, 36], [80, 60, 50]])
    regions = [Region(160, 64, 256, 128)]
    network = FishNetwork(SHIPPED / "detector")
    other = FishNetwork(ROOT / "tests/stored/0.1.0/detector")
    heard = []
    network.add_listener(heard.append)

    network.find(sight, regions, longest=50)

    (exchange,) = heard
    assert exchange.ask(other).tolist() == other.find(sight, regions, longest=50).tolist()
