"""Counts on footage of farms and a fish pass, which no shipped model has seen, and what one look costs."""

from pathlib import Path

import numpy as np

from benchmarks.common import cpu_s, data_folder
from harness.scores import max_n_in_the_fish_pass
from harness.tanks import CATFISH, Analysed
from shoalwatch_agent.detection.large import LargeModel
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.detection.sight import Region, Sight
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_models.bundle import SHIPPED


def counts(data: Path) -> None:
    for name, fish in CATFISH.items():
        print(f"{name}: mean count error {Analysed(data / 'farm' / name).count_error(fish, from_s=0):.2f}")
    for name in ("farm/trout.mp4", "tank/round-tank.mp4"):
        print(f"{name}: mean count {Analysed(data / name).counts.mean():.1f}")
    for name, max_n in max_n_in_the_fish_pass(data).items():
        print(f"{name}: MaxN {max_n}")


def cost_of_a_look(data: Path) -> None:
    picture = next(VideoFile(data / "seagrass/val/C3_Luderick_5b.mp4").frames()).picture
    sight = Sight(picture, picture, np.zeros_like(picture.u), picture.y, np.zeros_like(picture.y))
    small = picture.to_bgr()
    full_hd = np.tile(small, (4, 4, 1))
    regions = [Region(left=64, top=64, right=160, bottom=160)]
    edge = FishNetwork(SHIPPED / "detector")
    large = LargeModel(SHIPPED / "large")
    costs_s = {
        "edge detector, all of 480 x 270 with its half-size copy": cpu_s(lambda: edge.find(sight), repeats=20),
        "edge detector, one region of 96 x 96": cpu_s(lambda: edge.find(sight, regions, 50), repeats=20),
        "large model, 480 x 270": cpu_s(lambda: large.find(small), repeats=1),
        "large model, 1920 x 1080": cpu_s(lambda: large.find(full_hd), repeats=1),
    }
    for name, cost_s in costs_s.items():
        print(f"{name}: {1000 * cost_s:.1f} ms")


if __name__ == "__main__":
    counts(data_folder())
    cost_of_a_look(data_folder())
