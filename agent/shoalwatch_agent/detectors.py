"""Which way of finding fish a camera uses."""

from collections.abc import Sequence

from shoalwatch_agent.detection.detector import Detector
from shoalwatch_agent.detection.given import GivenBoxes
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.settings import CameraSettings
from shoalwatch_agent.tank.detector import TankDetector
from shoalwatch_agent.tank.keypoint_model import KeypointModel
from shoalwatch_agent.video.frames import Frame


def detector_for(
    camera: CameraSettings,
    opening: Sequence[Frame],
    network: FishNetwork | None,
    keypoints: KeypointModel | None,
    boxes: BoxTable | None,
) -> Detector | GivenBoxes:
    if boxes:
        return GivenBoxes(opening, boxes, camera.tracking.missing_s)
    if camera.profile == "tank":
        return TankDetector(opening, camera, network, keypoints)
    return Detector(opening, camera.detection.background, network)
