import shutil

import pytest

from harness.support import ROOT
from shoalwatch_agent.service.updates.store import Trial, UpdateStore
from shoalwatch_models.bundle import SHIPPED

REEF_AND_TANK = """
device = {id = "north", data_dir = "data"}
uplink.url = "mqtt://127.0.0.1"
cameras = [{id = "reef", source = "a"}, {id = "tank", source = "b", profile = "tank"}]
"""


@pytest.mark.parametrize(
    ("bundle", "takers"),
    [(ROOT / "tests/stored/0.1.0/detector", ["reef"]), (SHIPPED / "detector", ["reef", "tank"])],
    ids=["from the first release", "for both profiles"],
)
def test_a_pushed_detector_serves_only_the_profiles_that_it_was_made_for(tmp_path, bundle, takers):
    (tmp_path / "agent.toml").write_text(REEF_AND_TANK)
    store = UpdateStore(tmp_path / "agent.toml")
    shutil.copytree(bundle, store.path("detector", 1))
    config = store.config(Trial(order="o", slot="detector", version=1, stage="running"))
    assert [camera.id for camera in config.cameras if camera.detection.model] == takers
