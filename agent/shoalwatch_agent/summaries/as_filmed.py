"""The stage that puts a camera's sway back into a clip's positions, so that they fit the original's frames."""

from dataclasses import replace

from shoalwatch_agent.geometry.boxes import RECTANGLE
from shoalwatch_agent.summaries.clips import BOX, FRAME, ClipBoxes
from shoalwatch_agent.summaries.stage import Stage
from shoalwatch_agent.view.sway import WayBack


class AsFilmedStage(Stage):
    def __init__(self, way_back: WayBack) -> None:
        self._way_back = way_back

    def add_to_clip(self, result: ClipBoxes) -> ClipBoxes:
        rows = result.rows.copy()
        boxes = rows[:, BOX]
        boxes[:, RECTANGLE], keypoints = self._way_back.as_filmed(rows[:, FRAME], boxes[:, RECTANGLE], result.keypoints)
        self._way_back.forget_before(result.clip.first_frame + result.clip.frames_analysed)
        return replace(result, rows=rows, keypoints=keypoints)
