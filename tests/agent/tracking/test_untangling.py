import numpy as np
import pytest

from shoalwatch_agent.files.linking import link_boxes
from shoalwatch_agent.geometry.box_table import BoxTable


@pytest.mark.parametrize("seed", range(20))
def test_linking_with_hindsight_keeps_every_box_once_and_no_track_twice_in_a_frame(seed):
    random = np.random.default_rng(seed)
    places = random.uniform(0, 80, (1, 6, 2)) + random.normal(0, 6, (15, 6, 2)).cumsum(0)
    frames, fish = np.nonzero(random.random((15, 6)) > 0.2)
    sides = np.hstack([places[frames, fish], random.uniform(20, 30, (len(fish), 2))])
    blank = np.full(len(fish), "")
    table = BoxTable(
        frames=frames + 1,
        tracks=fish,
        boxes=sides,
        certainties=np.ones(len(fish)),
        species=blank,
        sure=np.zeros(len(fish), bool),
        labels=blank,
    )
    linked = list(link_boxes(table, 10))
    assert sorted((frame, *box[:4]) for frame, _, box in linked) == sorted(zip(frames + 1, *sides.T, strict=True))
    assert len({(frame, track) for frame, track, _ in linked}) == len(linked)
