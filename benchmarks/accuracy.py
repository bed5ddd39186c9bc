"""Detection, naming and tracking on the validation footage, through the commands that users run."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import data_folder
from benchmarks.inputs import FULL_HD, enlarged
from harness.in_process import evaluation, run_command
from harness.scores import LABELLING, linked_tracks, sure_tracks
from shoalwatch_agent.files.box_tables import labelled_videos, mot_row

_COAST_SIZE = (360, 202)


def print_evaluation(title: str, *arguments: object) -> None:
    figures = [f"{name} {value}" for name, value in evaluation(*arguments).items() if not isinstance(value, dict)]
    print(f"{title}: {', '.join(figures)}", flush=True)


def videos(data: Path, work: Path) -> None:
    for site, labelling in LABELLING.items():
        truth = data / site / "val"
        out = work / site
        run_command("analyse", truth, "--out", out)
        print_evaluation(site, "detection", truth, out, *labelling)
        if site == "reef":
            print_evaluation("reef species", "species", truth, out)
        else:
            sure = sure_tracks(out)
            print(f"{site}: {sum(sure)} of {len(sure)} tracks are sure of a reef species")


def coast_at_1080p(data: Path, work: Path) -> None:
    truth = work / "1080p"
    truth.mkdir()
    box_scale = np.tile(np.divide(FULL_HD, _COAST_SIZE), 2)
    for video, labels in labelled_videos([data / "coast/val"]):
        enlarged(video, truth / video.name)
        rows = zip(labels.frames, labels.tracks, labels.boxes * box_scale, strict=True)
        lines = [mot_row(frame, track, [*box, 1]) for frame, track, box in rows]
        (truth / f"{video.stem}.txt").write_text("".join(lines))
    run_command("analyse", truth, "--out", work / "large")
    print_evaluation("coast at 1080p", "detection", truth, work / "large")


def main() -> None:
    data = data_folder()
    print_evaluation("species crops", "species", data / "species/val.zip", "--common-in", data / "species/train.zip")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for fps in (10, 5):
            print_evaluation(f"track at {fps} fps", "tracking", *linked_tracks(data, work, fps))
        videos(data, work)
        coast_at_1080p(data, work)


if __name__ == "__main__":
    main()
