"""The ViBe kernel against OpenCV's MOG2 on the same grey frames, naming a crop, and density against SciPy."""

import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import gaussian_kde

from benchmarks.common import cpu_s, data_folder
from shoalwatch_agent.arrays import Pixels
from shoalwatch_agent.detection.vibe import ViBe
from shoalwatch_agent.evaluation.species_folders import read_pictures
from shoalwatch_agent.files.point_tables import read_points
from shoalwatch_agent.species.classifier import Classifier
from shoalwatch_agent.species.crops import crop_padded
from shoalwatch_agent.tank.density import Density
from shoalwatch_agent.tank.home_range import home_range
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_models.bundle import SHIPPED

# These two are the defaults of `evaluate species` and `home-range`.
_PADDING = 0.5
_LEAST_CONFIDENCE = 0.6
_HOME_RANGES_TIMED = 50


def play_vibe(greys: list[Pixels]) -> None:
    model = ViBe(greys[0])
    for grey in greys:
        model.apply(grey)


def play_mog2(greys: list[Pixels]) -> None:
    model = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
    for grey in greys:
        model.apply(grey)


def background(data: Path) -> None:
    vibe_s = 0.0
    mog2_s = 0.0
    frames = 0
    for path in find_videos([data / "reef/val"]):
        greys = [frame.picture.y for frame in VideoFile(path).frames()]
        vibe_s += cpu_s(partial(play_vibe, greys), repeats=1)
        mog2_s += cpu_s(partial(play_mog2, greys), repeats=1)
        frames += len(greys)
    print(f"ViBe {vibe_s / frames * 1000:.3f} ms, MOG2 {mog2_s / frames * 1000:.3f} ms a frame: {mog2_s / vibe_s:.1f}x")


def species(data: Path) -> None:
    model = Classifier(SHIPPED / "species")
    pictures = list(read_pictures(data / "species/val.zip"))

    def name_all() -> None:
        for picture in pictures:
            model.probabilities(crop_padded(picture.rgb, _PADDING, model.size, model.context))

    print(f"Species: {cpu_s(name_all) / len(pictures) * 1000:.3f} ms a crop, one at a time, with cutting it out")


def density(data: Path) -> None:
    """Ten seconds of keypoints, against SciPy on the same grid."""
    table = read_points(data / "keypoints/dlc-8-danios-3.csv")
    values = np.vstack([table.values(part) for part in table.parts if part.individual != "single"])
    confidences = values[:, 2]
    points = values[np.isfinite(values).all(axis=1) & (confidences > _LEAST_CONFIDENCE), :2]
    ours = home_range(points)
    ours_s = cpu_s(lambda: [home_range(points) for _ in range(_HOME_RANGES_TIMED)]) / _HOME_RANGES_TIMED

    grid = ours.density.grid
    began_s = time.process_time()
    densities = gaussian_kde(points.T)(np.reshape(np.meshgrid(*grid), (2, -1)))
    _, their_areas = Density(grid, densities).isopleths([0.95, 0.5])
    theirs_s = time.process_time() - began_s

    error = np.abs(np.divide((ours.home_area, ours.core_area), their_areas) - 1).max()
    print(
        f"Home range of {len(points)} points: {ours_s * 1000:.2f} ms, SciPy {theirs_s * 1000:.0f} ms: "
        f"{theirs_s / ours_s:.0f}x, with areas within {error:.3%}"
    )


if __name__ == "__main__":
    background(data_folder())
    species(data_folder())
    density(data_folder())
