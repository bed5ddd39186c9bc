"""The ViBe kernel against OpenCV's MOG2 on the same grey frames, naming a crop, and density against SciPy."""

from collections.abc import Callable
from functools import partial

from common import cpu_s, data_folder


def main() -> None:
    import cv2

    from shoalwatch_agent.arrays import Pixels
    from shoalwatch_agent.detection.vibe import ViBe
    from shoalwatch_agent.evaluation.species_folders import read_pictures
    from shoalwatch_agent.species.classifier import Classifier
    from shoalwatch_agent.species.crops import crop_padded
    from shoalwatch_agent.video.files import VideoFile
    from shoalwatch_agent.video.finding import find_videos
    from shoalwatch_models.bundle import SHIPPED

    def play(model: Callable[[], object], frames: list[Pixels]) -> None:
        apply = model().apply  # type: ignore[attr-defined]
        for grey in frames:
            apply(grey)

    data, vibe_s, mog2_s, count = data_folder(), 0.0, 0.0, 0
    for path in find_videos([data / "reef/val"]):
        frames = [frame.picture.y for frame in VideoFile(path).frames()]
        vibe_s += cpu_s(partial(play, partial(ViBe, frames[0]), frames), 1)
        mog2_s += cpu_s(partial(play, partial(cv2.createBackgroundSubtractorMOG2, detectShadows=False), frames), 1)
        count += len(frames)
    print(f"ViBe {vibe_s / count * 1000:.3f} ms, MOG2 {mog2_s / count * 1000:.3f} ms a frame: {mog2_s / vibe_s:.1f}x")

    model, fish = Classifier(SHIPPED / "species"), list(read_pictures(data / "species/val.zip"))
    seconds = cpu_s(lambda: [model.probabilities(crop_padded(one.rgb, 0.5, model.size, model.context)) for one in fish])
    print(f"Species: {seconds / len(fish) * 1000:.3f} ms a crop, one at a time, with cutting it out")


def density() -> None:
    """Ten seconds of keypoints, against SciPy on the same grid."""
    import numpy as np
    from scipy.stats import gaussian_kde

    from shoalwatch_agent.files.point_tables import read_points
    from shoalwatch_agent.tank.density import Density
    from shoalwatch_agent.tank.home_range import home_range

    table = read_points(data_folder() / "keypoints/dlc-8-danios-3.csv")
    values = np.vstack([table.values(part) for part in table.parts if part.individual != "single"])
    points = values[np.isfinite(values).all(1) & (values[:, 2] > 0.6), :2]
    ours = home_range(points)
    assert ours
    grid, areas = ours.density.grid, []

    def by_scipy() -> None:
        values = gaussian_kde(points.T)(np.reshape(np.meshgrid(*grid), (2, -1)))
        areas[:] = Density(grid, values).isopleths([0.95, 0.5])[1]

    theirs_s, ours_s = cpu_s(by_scipy, 1), cpu_s(lambda: [home_range(points) for _ in range(50)]) / 50
    error = np.abs(np.divide((ours.home_area, ours.core_area), areas) - 1).max()
    print(f"Home range of {len(points)} points: {ours_s * 1000:.2f} ms, SciPy {theirs_s * 1000:.0f} ms:", end=" ")
    print(f"{theirs_s / ours_s:.0f}x, with areas within {error:.3%}")


if __name__ == "__main__":
    main()
    density()
