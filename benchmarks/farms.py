"""Counts on footage of farms and a fish pass, which no shipped model has seen, and what one look costs."""

from functools import partial
from pathlib import Path

import numpy as np

from common import cpu_s, data_folder
from shoalwatch_agent.detection.large import LargeModel
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.detection.sight import Sight
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_models.bundle import SHIPPED
from tanks import Analysed

CATFISH = {"catfish-1.mp4": 5, "catfish-2.mp4": 2}


def max_n_in_the_fish_pass(data: Path) -> dict[str, int]:
    pipeline = Pipeline(CameraSettings(), Site())
    return {
        video.stem: max(clip.all_fish.max_n if clip.all_fish else 0 for clip in pipeline.clips(video))
        for video in sorted((data / "fish-pass").glob("*.mp4"))
    }


def print_the_cost_of_a_look(data: Path) -> None:
    picture = next(VideoFile(data / "seagrass/val/C3_Luderick_5b.mp4").frames()).picture
    sight = Sight(picture, picture, np.zeros_like(picture.u), picture.y, np.zeros_like(picture.y))
    edge, large = FishNetwork(SHIPPED / "detector"), LargeModel(SHIPPED / "large")
    looks = {
        "edge detector, all of 480 x 270 with its half-size copy": partial(edge.find, sight),
        "edge detector, one region of 96 x 96": partial(edge.find, sight, [(64, 64, 160, 160)], 50),
        "large model, 480 x 270": partial(large.find, picture.to_bgr()),
        "large model, 1920 x 1080": partial(large.find, np.tile(picture.to_bgr(), (4, 4, 1))),
    }
    for name, look in looks.items():
        print(f"{name}: {1000 * cpu_s(look, 20 if name.startswith('edge') else 1):.1f} ms", flush=True)


if __name__ == "__main__":
    folder = data_folder()
    for name, fish in CATFISH.items():
        print(f"{name}: mean count error {Analysed(folder / 'farm' / name).count_error(fish, 0):.2f}")
    for name in ("farm/trout.mp4", "tank/round-tank.mp4"):
        print(f"{name}: mean count {Analysed(folder / name).counts.mean():.1f}")
    for name, max_n in max_n_in_the_fish_pass(folder).items():
        print(f"{name}: MaxN {max_n}")
    print_the_cost_of_a_look(folder)
