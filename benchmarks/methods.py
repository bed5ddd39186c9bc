"""Tables 3, 4 and 5 of Boom et al. 2014 on our data, and one-pass evaluation. Give the folder of OpenCV contrib."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from functools import partial
from itertools import chain, islice
from pathlib import Path

from common import cpu_s, data_folder, shoalwatch

DATA, SITES = data_folder(), ("reef", "coast", "seagrass")


def evaluate(*arguments: object) -> dict:
    return json.loads(shoalwatch("evaluate", *arguments, "--json"))


def analysed(work: Path, site: str, settings: str) -> tuple[tuple[Path, Path], float]:
    """The truth and the results, and processor milliseconds a frame."""
    (config := work / "settings.toml").write_text(f"[[cameras]]\n{settings}\n")
    truth, out = DATA / site / "val", work / site
    took_s = cpu_s(partial(shoalwatch, "analyse", truth, "--out", out, "--config", config), 1)
    frames = sum(r.get("frames_analysed", 0) for path in out.glob("*.json") for r in json.loads(path.read_text()))
    return (truth, out), 1000 * took_s / frames


def pixel_rates(model: str) -> tuple[float, float]:
    """Of the model's own mask, within a fifth of a length of each outlined fish."""
    import numpy as np

    from shoalwatch_agent.detection.background import Background
    from shoalwatch_agent.evaluation.outlines import filled, read_outlines
    from shoalwatch_agent.geometry.boxes import region
    from shoalwatch_agent.video.files import VideoFile
    from shoalwatch_agent.video.finding import find_videos
    from shoalwatch_agent.video.opening import read_opening

    totals = np.zeros(3)
    for video in find_videos([DATA / "seagrass/val"]):
        outlines, frames = read_outlines(video.with_suffix(".polygons.json")), VideoFile(video).frames()
        background = Background(opening := read_opening(frames), model)
        for frame in chain(opening, frames):
            mask, true = background.apply(frame, np.zeros((0, 4))), filled(outlines[frame.number], frame)
            for points in outlines[frame.number]:
                near = region(box := np.r_[points.min(0), np.ptp(points, axis=0)], margin=box[2:].max() / 5)
                totals += [np.count_nonzero(pixels[near]) for pixels in (mask & true, true, mask)]
    return totals[0] / totals[1], 1 - totals[0] / totals[2]


def backgrounds(work: Path) -> None:
    import cv2

    from shoalwatch_agent.detection.foreground import BACKGROUND_MODELS
    from shoalwatch_agent.video.files import VideoFile
    from shoalwatch_agent.video.finding import find_videos

    frames = islice(VideoFile(find_videos([DATA / "seagrass/val"])[0]).frames(), 60)
    greys = [cv2.resize(frame.picture.y, (640, 480)) for frame in frames]
    print("| Model | DR | FAR | PDR | PFAR | F1 with the network: reef | coast | seagrass | ms at 640 x 480 |")
    for name, start in BACKGROUND_MODELS.items():
        chosen, scores = f'species.enabled = false\ndetection.background = "{name}"\n', []
        for site, method in (("reef", "blobs"), *((site, "network") for site in SITES)):
            case = analysed(work, site, f'{chosen}detection.method = "{method}"')[0]
            scores.append(evaluate("detection", *case, *["--partly-labelled"] * (site != "coast")))
        figures = scores[0]["dr"], scores[0]["far"], *pixel_rates(name), *(score["f1"] for score in scores[1:])
        cost_s = cpu_s(lambda model=start(greys[0]): deque(map(model.apply, greys), 0)) / len(greys)  # noqa: B008
        print(f"| `{name}` |", *(f"{figure:.2f} |" for figure in (*figures, 1000 * cost_s)), flush=True)


def trackers(work: Path) -> None:
    print("| Tracker | Footage | CCR | ATM | CDR | IDF1 | ms a frame, in all |")
    for site in SITES[1:]:
        for name in ("covariance", "camshift"):
            case, cost_ms = analysed(work, site, f'tracking.method = "{name}"')
            scores = evaluate("tracking", *case)
            figures = *(scores[measure] for measure in ("ccr", "atm", "cdr", "idf1")), cost_ms
            print(f"| `{name}` | {site} |", *(f"{figure:.2f} |" for figure in figures), flush=True)


def classifiers(work: Path) -> None:
    from shoalwatch_models.bundle import SHIPPED

    train, val = DATA / "species/train.zip", DATA / "species/val.zip"
    for method in ("svm", "bgot", "network"):
        bundle, began_s = SHIPPED / "species", time.process_time()
        if method != "network":
            shoalwatch("train", "species", train, "--method", method, "--out", bundle := work / method)
        size_mb = (bundle / "model.onnx").stat().st_size / 1e6
        print(f"{method}: trained in {time.process_time() - began_s:.0f} s, {size_mb:.1f} MB")
        for vote in ([], ["--vote"]):
            scores = evaluate("species", val, "--model", bundle, "--common-in", train, *vote)
            print(
                " ",
                *vote,
                *(f"{name} {scores[name]}" for name in ("ar", "ar_interval", "ap", "ac", "right_among_sure")),
            )
        crops = sum(row["fish"] for row in scores["species"].values())
        print(
            f"  {1000 * cpu_s(partial(evaluate, 'species', val, '--model', bundle), 1) / crops:.1f} ms a crop",
            flush=True,
        )


def one_pass(contrib: str) -> None:
    folders = (DATA / site / "val" for site in SITES[1:])
    command = [sys.executable, "-m", "shoalwatch", "evaluate", "single-object", *folders]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": contrib}, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for table in (classifiers, backgrounds, trackers):
            table(Path(folder))
    one_pass(sys.argv[1] if sys.argv[1:] else "")
