import numpy as np

from harness.footage import frames_of
from shoalwatch.demo.reef import Reef
from shoalwatch_agent.detection.large import shipped_large_model
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.detection.search import Search
from shoalwatch_agent.geometry.boxes import CERTAINTY
from shoalwatch_models.bundle import SHIPPED

NO_FISH = np.zeros((0, 3))
LARGE_FISH = np.array([[160, 100, 110]])


def test_a_new_scene_is_surveyed_for_resting_fish_at_once():
    def picture(time_s):
        return Reef(1).picture(NO_FISH) if time_s < 5 else Reef().picture(LARGE_FISH)

    before, after = frames_of(picture, times=[0, 5])
    search = Search([before], "vibe", FishNetwork(SHIPPED / "detector"), in_a_tank=True)
    search.watch(before)
    search.look(before)  # A survey that finds nothing is not repeated for a long while.

    search.restart(after)
    search.watch(after)
    boxes = search.look(after)

    surest, *_ = shipped_large_model().glance(after.picture.to_bgr())
    assert surest[CERTAINTY] in boxes[:, CERTAINTY]
