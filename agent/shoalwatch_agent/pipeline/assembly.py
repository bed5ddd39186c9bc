"""Choosing the parts that analyse one video. A new stage is added here, and nowhere else."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from shoalwatch_agent.alerts.camera_alerts import CameraAlerts
from shoalwatch_agent.alerts.stage import AlertStage
from shoalwatch_agent.behaviour.stage import BehaviourStage
from shoalwatch_agent.detection.detector import Detector
from shoalwatch_agent.detection.following import Follower
from shoalwatch_agent.detection.given import GivenBoxes
from shoalwatch_agent.detection.search import Search
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.pipeline.camera_models import CameraModels
from shoalwatch_agent.schools.stage import SchoolStage
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.as_filmed import AsFilmedStage
from shoalwatch_agent.summaries.closing import WindowCloser
from shoalwatch_agent.summaries.gallery import GalleryStage
from shoalwatch_agent.summaries.naming import NamingStage
from shoalwatch_agent.summaries.paths import PathStage
from shoalwatch_agent.summaries.stage import Stage
from shoalwatch_agent.summaries.summariser import Summariser
from shoalwatch_agent.tank.pose_stage import PoseStage
from shoalwatch_agent.tank.search import TankSearch
from shoalwatch_agent.tank.stage import TankStage
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.masks import Masks
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.view.sway import WayBack
from shoalwatch_agent.view.usual import UsualView
from shoalwatch_agent.view.viewer import Viewer

Keep = Literal["counts", "boxes", "evidence"]
"""What comes with each clip. `evidence` adds pictures to the boxes, and checkpoints of the clip in progress."""


class Parts(NamedTuple):
    viewer: Viewer
    detector: Detector
    summariser: Summariser


def assemble(
    *,
    camera: CameraSettings,
    site: Site,
    models: CameraModels,
    boxes: BoxTable | None,
    origin: Origin,
    shape: tuple[int, ...],
    alerts: CameraAlerts,
    keep: Keep,
) -> Parts:
    """For frames of that height and width."""
    masks = Masks(camera.detection.masks, shape)
    water = camera.water(shape)
    way_back = None if boxes else WayBack()  # Given boxes fit the frames as they were filmed, so sway is left in.
    usual_view = alerts.usual_view if origin.is_live else UsualView()  # So that a file always gives the same records.
    naming = NamingStage(models.new_voter())

    # Each stage gets a window with what those before it have added.
    stages: list[Stage] = [SchoolStage(water)]
    if camera.traits.measures_stock and not boxes:
        stages.append(PoseStage(camera.tank, models.keypoints))
    if camera.traits.measures_stock:
        stages.append(TankStage(camera.tank, shape, origin))
    stages += [AlertStage(alerts, origin), naming]
    if camera.is_reviewable:
        stages.append(PathStage(picture_width=shape[1]))
    if models.behaviour:
        stages.append(BehaviourStage(models.behaviour, camera.behaviour.sure_certainty))
    if keep == "evidence":
        stages.append(GalleryStage(crops=camera.is_reviewable))
    if way_back:
        stages.append(AsFilmedStage(way_back))

    return Parts(
        Viewer(camera, site, origin, masks=masks, water=water, usual=usual_view, way_back=way_back),
        GivenBoxes(boxes, camera.tracking.missing_s) if boxes else _follower(camera, models, masks),
        Summariser(
            origin,
            WindowCloser(camera, boxes_are_given=bool(boxes)),
            stages,
            verdict_of=naming.verdict_of,
            keeps_boxes=keep != "counts",
            makes_checkpoints=keep == "evidence",
        ),
    )


def _follower(camera: CameraSettings, models: CameraModels, masks: Masks) -> Follower:
    def new_search(opening: Sequence[Frame]) -> Search:
        if camera.traits.is_enclosed:
            return TankSearch(opening, camera, models.detector)
        return Search(opening, camera.detection.background, models.detector)

    return Follower(camera.tracking, masks, new_search)
