"""Tables 3, 4 and 5 of Boom et al. 2014 on our data, and one-pass evaluation. Give the folder of OpenCV contrib."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from benchmarks.common import cpu_s, data_folder, print_header, print_row
from harness.in_process import evaluation, run_command
from harness.scores import LABELLING, written_records
from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.detection.background import Background
from shoalwatch_agent.detection.foreground import BACKGROUND_MODELS
from shoalwatch_agent.evaluation.outlines import filled, read_outlines
from shoalwatch_agent.geometry.boxes import SIZE, region
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_agent.video.opening import read_opening
from shoalwatch_models.bundle import SHIPPED

_SITES_WITH_TRACKS = ("coast", "seagrass")


class Run(NamedTuple):
    truth: Path
    results: Path
    cpu_ms_a_frame: float


def analysed(work: Path, site: str, *settings: str) -> Run:
    """`settings` are lines of a camera's configuration."""
    config = work / "settings.toml"
    config.write_text("\n".join(["[[cameras]]", *settings]))
    truth = data_folder() / site / "val"
    out = work / site
    took_s = cpu_s(partial(run_command, "analyse", truth, "--out", out, "--config", config), repeats=1)
    frames = sum(record.get("frames_analysed", 0) for record in written_records(out))
    return Run(truth, out, 1000 * took_s / frames)


def detection_scores(work: Path, site: str, model: str, method: str) -> dict[str, Any]:
    settings = ["species.enabled = false", f'detection.background = "{model}"', f'detection.method = "{method}"']
    run = analysed(work, site, *settings)
    return evaluation("detection", run.truth, run.results, *LABELLING[site])


def pixel_rates(model: str) -> tuple[float, float]:
    """PDR and PFAR of the model's own mask, within a fifth of a length of each outlined fish."""
    true_pixels = 0
    marked_pixels = 0
    right_pixels = 0
    for video in find_videos([data_folder() / "seagrass/val"]):
        outlines = read_outlines(video.with_suffix(".polygons.json"))
        frames = VideoFile(video).frames()
        opening = read_opening(frames)
        background = Background(opening, model)
        for frame in chain(opening, frames):
            marked = background.apply(frame, np.zeros((0, 4)))
            true = filled(outlines[frame.number], frame)
            for points in outlines[frame.number]:
                box = np.concatenate([points.min(axis=0), np.ptp(points, axis=0)])
                near = region(box, margin=box[SIZE].max() / 5)
                true_pixels += np.count_nonzero(true[near])
                marked_pixels += np.count_nonzero(marked[near])
                right_pixels += np.count_nonzero(marked[near] & true[near])
    return right_pixels / true_pixels, 1 - right_pixels / marked_pixels


def background_cost_ms(name: str, greys: list[Pixels]) -> float:
    model = BACKGROUND_MODELS[name](greys[0])

    def play() -> None:
        for grey in greys:
            model.apply(grey)

    return 1000 * cpu_s(play) / len(greys)


def backgrounds(work: Path) -> None:
    video = VideoFile(find_videos([data_folder() / "seagrass/val"])[0])
    greys = [cv2.resize(frame.picture.y, (640, 480)) for frame in islice(video.frames(), 60)]
    columns = ["DR", "FAR", "PDR", "PFAR", "F1 with the network: reef", "coast", "seagrass", "ms at 640 x 480"]
    print_header("Model", *columns)
    for name in BACKGROUND_MODELS:
        blobs = detection_scores(work, "reef", name, method="blobs")
        f1s = [detection_scores(work, site, name, method="network")["f1"] for site in LABELLING]
        print_row(f"`{name}`", blobs["dr"], blobs["far"], *pixel_rates(name), *f1s, background_cost_ms(name, greys))


def trackers(work: Path) -> None:
    print_header("Tracker", "Footage", "CCR", "ATM", "CDR", "IDF1", "ms a frame, in all")
    for site in _SITES_WITH_TRACKS:
        for name in ("covariance", "camshift"):
            run = analysed(work, site, f'tracking.method = "{name}"')
            scores = evaluation("tracking", run.truth, run.results)
            figures = [scores[measure] for measure in ("ccr", "atm", "cdr", "idf1")]
            print_row(f"`{name}`", site, *figures, run.cpu_ms_a_frame)


def classifiers(work: Path) -> None:
    train = data_folder() / "species/train.zip"
    for method in ("svm", "bgot"):
        bundle = work / method
        took_s = cpu_s(partial(run_command, "train", "species", train, "--method", method, "--out", bundle), repeats=1)
        score_classifier(f"{method}: trained in {took_s:.0f} s", bundle)
    score_classifier("network: as shipped", SHIPPED / "species")


def score_classifier(title: str, bundle: Path) -> None:
    print(f"{title}, {(bundle / 'model.onnx').stat().st_size / 1e6:.1f} MB")
    evaluate = partial(evaluation, "species", data_folder() / "species/val.zip", "--model", bundle)
    for vote in ([], ["--vote"]):
        scores = evaluate("--common-in", data_folder() / "species/train.zip", *vote)
        figures = [f"{name} {scores[name]}" for name in ("ar", "ar_interval", "ap", "ac", "right_among_sure")]
        print(" ", *vote, *figures)
    crops = sum(row["fish"] for row in scores["species"].values())
    print(f"  {1000 * cpu_s(evaluate, repeats=1) / crops:.1f} ms a crop", flush=True)


def one_pass(contrib: str) -> None:
    """In a process of its own, where OpenCV's contrib build takes the place of the one that is loaded here."""
    folders = [data_folder() / site / "val" for site in _SITES_WITH_TRACKS]
    command = [sys.executable, "-m", "shoalwatch", "evaluate", "single-object", *folders]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": contrib}, check=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        classifiers(Path(folder))
        backgrounds(Path(folder))
        trackers(Path(folder))
    one_pass(contrib=sys.argv[1] if len(sys.argv) > 1 else "")


if __name__ == "__main__":
    main()
