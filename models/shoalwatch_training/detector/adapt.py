"""`shoalwatch adapt`: tuning the edge detector to one site, from footage that nobody has labelled."""

import logging
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

import cv2

from shoalwatch_agent.detection.large import shipped_large_model
from shoalwatch_agent.detection.network import FishNetwork
from shoalwatch_agent.settings import CameraSettings
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.masks import Masks
from shoalwatch_models.bundle import SHIPPED
from shoalwatch_sync.errors import InputError
from shoalwatch_training.bundles import prepare_folder
from shoalwatch_training.detector.sheet import before_and_after
from shoalwatch_training.detector.teaching import label_all
from shoalwatch_training.detector.train import SITE_DRAWN_SHARE, Course, learn_detector, starting_point
from shoalwatch_training.scenes.examples import Footage, count_boxes, examples_from
from shoalwatch_training.scenes.scene import no_labels

log = logging.getLogger(__name__)

SHEET = "before-and-after.jpg"
_MOST_VIDEOS = 40
_MOST_FOOTAGE_S = 900
_MOST_PIXELS = 3e8  # Of the frames that are kept, to bound memory.
_STEP_S = 0.08  # Between the frames that are kept.
_STRETCH_S = 4.0
_STEPS_FOR_A_LOOK = 3  # Labelling then takes about as long as learning.
_LEAST_FISH = 20
_LEARNING_RATE = 2e-4
_KEPT_SHARE = 0.4


def _masked(frames: Iterator[Frame], camera: CameraSettings) -> Iterator[Frame]:
    masks = None
    for frame in frames:
        if masks is None:
            masks = Masks(camera.detection.masks, frame.picture.y.shape)
        yield masks.paint(frame)


def _stretches(video: VideoFile, camera: CameraSettings, share: float) -> Footage:
    """Short stretches of frames, spread over the start of a video. Tracks need neighbouring frames.

    The video may use its `share` of the time and the memory that are allowed for all the footage.
    """
    read_s = _MOST_FOOTAGE_S * share
    most_frames = _MOST_PIXELS * share / camera.working_pixels
    length_s = min(video.stated_s or read_s, read_s)
    period_s = max(length_s / (most_frames * _STEP_S), 1) * _STRETCH_S
    frames = takewhile(lambda frame: frame.time_s < read_s, video.frames(camera.working_pixels))
    kept_s = -_STEP_S
    examples = []
    for _, example in examples_from(_masked(frames, camera), lambda _: no_labels()):
        is_in_a_stretch = example.time_s % period_s < _STRETCH_S
        is_due = example.time_s - kept_s > 0.99 * _STEP_S
        if is_in_a_stretch and is_due:
            kept_s = example.time_s
            examples.append(example)
    return Footage(video.path.name, partly_labelled=False, examples=examples)


def adapt_detector(
    paths: Sequence[Path], camera: CameraSettings, out: Path, *, steps: int, version: str, seed: int
) -> None:
    prepare_folder(out)
    start = camera.detection.model or SHIPPED / "detector"
    starting_point(start)  # A bundle that cannot be tuned is refused before the slow work.
    if len(paths) > _MOST_VIDEOS:
        log.info("Taking %d of the %d videos, evenly through their names", _MOST_VIDEOS, len(paths))
        paths = [paths[index * len(paths) // _MOST_VIDEOS] for index in range(_MOST_VIDEOS)]
    videos = [VideoFile(path, camera.fps) for path in paths]
    footages = [_stretches(video, camera, 1 / len(videos)) for video in videos]
    before = FishNetwork(start)
    footages = label_all(footages, shipped_large_model(), before, steps // _STEPS_FOR_A_LOOK + 1)
    fish = count_boxes(footages)
    if fish < _LEAST_FISH:
        raise InputError(
            f"only {fish} sightings of fish were found, too few to learn from; give footage with fish in it"
        )
    credits = (
        f"The boxes are model-labelled, by `shoalwatch adapt`; nobody has checked them. `{SHEET}` shows the change. "
        "It is meant only for the site that it was adapted to."
    )
    course = Course(
        steps=steps,
        learning_rate=_LEARNING_RATE,
        drawn_share=SITE_DRAWN_SHARE,
        seed=seed,
        profile=camera.profile,
        recalibrate=False,
        kept_share=_KEPT_SHARE,
    )
    learn_detector([footages], out, course, start=start, version=version, credits=credits)
    sheet = before_and_after(footages, before, FishNetwork(out), camera.tracking.least_certainty)
    (out / SHEET).write_bytes(cv2.imencode(".jpg", sheet)[1].tobytes())
