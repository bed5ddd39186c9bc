"""Salmon pens seen from within the school: finding and following fish, their speed, and the cost.

Only some near fish are labelled, so nothing is scored against a box that no label covers.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from common import cpu_s, data_folder, shoalwatch

PENS = ("pen-tracked", "pen-close", "pen-blue")
PROFILES = ("reef", "tank")
PLAYBACKS = {"Half speed": (0.5, 1), "Double speed": (2, 1), "Double, every second frame": (2, 2)}
"""How many times as fast, and from how many frames one is kept."""


def speed_bl_s(video: Path, profile: str, faster: float = 1, every: int = 1) -> float:
    """The mean over the windows that have a speed, weighted by their observed time. NaN if none has."""
    import numpy as np

    from shoalwatch_agent.pipeline import Pipeline
    from shoalwatch_agent.settings import CameraSettings, Site
    from shoalwatch_agent.summaries.clips import ClipBoxes
    from shoalwatch_agent.video.files import VideoFile
    from shoalwatch_agent.video.frames import Frame

    camera = CameraSettings.model_validate({"profile": profile, "species": {"enabled": False}})
    pipeline = Pipeline(camera, Site())
    file = VideoFile(video)

    def played() -> Iterator[Frame]:
        for frame in file.frames(camera.working_pixels):
            if (frame.number - 1) % every == 0:
                yield replace(frame, number=(frame.number - 1) // every + 1, time_s=frame.time_s / faster)

    (result,) = (result for result in pipeline.run(played(), pipeline.origin_of(file)) if isinstance(result, ClipBoxes))
    measured = [
        (window.school.speed_bl_s, window.observed_s)
        for window in result.clip.windows
        if window.school and window.school.speed_bl_s is not None
    ]
    if not measured:
        return np.nan
    speeds, seconds = zip(*measured, strict=True)
    return float(np.average(speeds, weights=seconds))


def following(video: Path, profile: str) -> tuple[float, float, float]:
    """Recall at IoU 0.5, boxes a frame, and IDF1 over the boxes that match a labelled fish."""
    import motrics

    from shoalwatch_agent.evaluation.matching import pair
    from shoalwatch_agent.files.box_tables import read_boxes

    with TemporaryDirectory() as out:
        shoalwatch("analyse", video, "--profile", profile, "--out", out)
        found = read_boxes(Path(out, f"{video.stem}.txt"))
    truth = read_boxes(video.with_suffix(".txt"))
    matched = []
    for frame, labelled in truth.by_frame.items():
        rows = found.rows(frame)
        matched.append(rows[pair(truth.boxes[labelled], found.boxes[rows])[1]])
    identity = motrics.compute_identity(
        [truth.tracks[rows].tolist() for rows in truth.by_frame.values()],
        [truth.boxes[rows] for rows in truth.by_frame.values()],
        [found.tracks[rows].tolist() for rows in matched],
        [found.boxes[rows] for rows in matched],
        box_format="xywh",
    )
    return sum(map(len, matched)) / len(truth.frames), len(found.frames) / len(truth.by_frame), identity.idf1


def core_share(video: Path, profile: str) -> float:
    """Processor time of `analyse`, with its models loading and without its imports, over the video's length."""
    from shoalwatch_agent.video.files import VideoFile

    file = VideoFile(video)
    with TemporaryDirectory() as out:
        seconds = cpu_s(partial(shoalwatch, "analyse", video, "--profile", profile, "--out", out))
    return seconds * file.rate / file.expected_frames


def main() -> None:
    farm = data_folder() / "farm"
    print("| Profile | Recall | Boxes a frame | IDF1 | Share of a core on pen-blue |\n|---|---|---|---|---|")
    for profile in PROFILES:
        recall, boxes, idf1 = following(farm / "pen-tracked.mp4", profile)
        share = core_share(farm / "pen-blue.mp4", profile)
        print(f"| {profile} | {recall:.2f} | {boxes:.1f} | {idf1:.2f} | {share:.1%} |", flush=True)
    print("\nSpeed, and how far it is from proportional when the video is played at another speed:\n")
    print(f"| Pen | Profile | `speed_bl_s` | {' | '.join(PLAYBACKS)} |\n|---|---|---|{'---|' * len(PLAYBACKS)}")
    for pen in PENS:
        for profile in PROFILES:
            video = farm / f"{pen}.mp4"
            speed = speed_bl_s(video, profile)
            errors = (
                speed_bl_s(video, profile, faster, every) / (faster * speed) - 1 for faster, every in PLAYBACKS.values()
            )
            print(
                f"| {pen} | {profile} | {speed:.2f} | {' | '.join(f'{error:+.0%}' for error in errors)} |", flush=True
            )


if __name__ == "__main__":
    main()
