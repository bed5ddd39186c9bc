"""`shoalwatch track`: linking boxes that something else has found."""

from collections.abc import Iterator

import numpy as np

from shoalwatch_agent.evaluation.labels import BoxTable
from shoalwatch_agent.tracking.tracker import Tracker


def link_boxes(table: BoxTable, fps: float) -> Iterator[tuple[int, int, list[float]]]:
    """Frame, track and box for every usable box given. None is added, moved or left out for being uncertain."""
    step = float(np.median(np.diff(list(table.by_frame)))) if len(table.by_frame) > 1 else 1.0
    tracker = Tracker(missing_s=max(1.0, 2.5 * step / fps), start_certainty=-np.inf)
    boxes = np.column_stack([table.boxes, np.nan_to_num(table.certainties, nan=1.0)])
    for frame, rows in table.by_frame.items():
        given = boxes[rows]
        # Sorted, so that the order of a file's rows cannot decide a tie.
        for track in sorted(tracker.update(frame / fps, given[np.lexsort(given.T)]), key=lambda track: track.number):
            yield frame, track.number, track.boxes[-1]
            track.forget_before(np.inf)
