"""Measurements on real footage, which the benchmarks report and the tests hold above a floor."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import motrics

from harness.in_process import run_command
from harness.shoals import FILMED_FPS
from shoalwatch_agent.evaluation.matching import pair
from shoalwatch_agent.files.box_tables import read_boxes
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import CameraSettings, Site

LABELLING = {"reef": ["--partly-labelled"], "coast": [], "seagrass": ["--partly-labelled"]}
"""For each site, the options that tell `evaluate detection` how completely its fish are boxed."""


class Following(NamedTuple):
    recall: float
    """At an IoU of 0.5."""
    boxes_a_frame: float
    idf1: float
    """Over the boxes that match a labelled fish."""


def written_records(out: Path) -> list[dict[str, Any]]:
    """Every record that `analyse` wrote into a folder."""
    records = []
    for path in out.glob("*.json"):
        records += json.loads(path.read_text())
    return records


def sure_tracks(out: Path) -> list[bool]:
    """For each track that `analyse` wrote into a folder, whether it is sure of the species."""
    return [seen["sure"] for record in written_records(out) for seen in record.get("sightings", ())]


def linked_tracks(data: Path, work: Path, fps: int) -> tuple[Path, Path]:
    """A folder of the true tracks thinned to `fps`, and a folder of what `track` makes of their boxes."""
    truth = work / f"{fps}-fps"
    linked = work / "linked"
    truth.mkdir()
    for path in sorted((data / "tracks").glob("*.txt")):
        (truth / path.name).write_text(_thinned(path.read_text(), every=FILMED_FPS // fps))
        run_command("track", truth / path.name, "--fps", fps, "--out", linked / path.name)
    return truth, linked


def _thinned(mot_rows: str, every: int) -> str:
    kept = []
    for line in mot_rows.splitlines(keepends=True):
        frame, rest = line.split(",", 1)
        index = int(frame) - 1
        if index % every == 0:
            kept.append(f"{index // every + 1},{rest}")
    return "".join(kept)


def max_n_in_the_fish_pass(data: Path) -> dict[str, int]:
    """By the name of each video."""
    pipeline = Pipeline(CameraSettings(), Site())
    counts = {}
    for video in sorted((data / "fish-pass").glob("*.mp4")):
        counts[video.stem] = max(clip.all_fish.max_n if clip.all_fish else 0 for clip in pipeline.clips(video))
    return counts


def following(video: Path, profile: str) -> Following:
    """Only some near fish in a pen are labelled, so nothing is scored against a box that no label covers."""
    with TemporaryDirectory() as out:
        run_command("analyse", video, "--profile", profile, "--out", out)
        found = read_boxes(Path(out, f"{video.stem}.txt"))
    truth = read_boxes(video.with_suffix(".txt"))
    matched = []
    for frame, labelled in truth.by_frame.items():
        rows = found.rows(frame)
        _, paired = pair(truth.boxes[labelled], found.boxes[rows])
        matched.append(rows[paired])
    identity = motrics.compute_identity(
        [truth.tracks[rows].tolist() for rows in truth.by_frame.values()],
        [truth.boxes[rows] for rows in truth.by_frame.values()],
        [found.tracks[rows].tolist() for rows in matched],
        [found.boxes[rows] for rows in matched],
        box_format="xywh",
    )
    return Following(
        recall=sum(len(rows) for rows in matched) / len(truth.frames),
        boxes_a_frame=len(found.frames) / len(truth.by_frame),
        idf1=identity.idf1,
    )
