"""IDF1 of `track` and of the live tracker in tight shoals, which are SIMULATED from the boxes of real zebrafish."""

from collections.abc import Iterator

import numpy as np

from benchmarks.common import data_folder, print_header, print_row
from harness.shoals import CASES, mean_idf1, sequence_files
from shoalwatch_agent.files.linking import link_boxes
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.tracking.tracker import Tracker


def link_live(table: BoxTable, fps: float) -> Iterator[tuple[int, int, list[float]]]:
    tracker = Tracker()
    for frame, rows in table.by_frame.items():
        boxes = np.column_stack([table.boxes[rows], table.certainties[rows]])
        for track in tracker.update(frame / fps, boxes):
            yield frame, track.number, track.boxes[-1]


def main() -> None:
    sequences = [sequence_files(data_folder(), name) for name in ("02", "03")]
    print_header("Shoal", "`track`, sequence 02", "`track`, 03", "Live, 02", "Live, 03")
    for name, case in CASES.items():
        afterwards = [mean_idf1(files, case, link_boxes) for files in sequences]
        live = [mean_idf1(files, case, link_live) for files in sequences]
        print_row(name, *afterwards, *live)


if __name__ == "__main__":
    main()
