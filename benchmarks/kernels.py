"""The ViBe kernel against OpenCV's MOG2 on the same grey frames, and the cost of naming one crop. One thread."""

from collections.abc import Callable
from functools import partial

from common import cpu_s, data_folder


def main() -> None:
    import cv2

    from shoalwatch_agent.arrays import Pixels
    from shoalwatch_agent.detection.vibe import ViBe
    from shoalwatch_agent.species.classifier import Classifier
    from shoalwatch_agent.species.crops import crop_padded
    from shoalwatch_agent.species.folders import read_pictures
    from shoalwatch_agent.video.files import VideoFile, find_videos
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


if __name__ == "__main__":
    main()
