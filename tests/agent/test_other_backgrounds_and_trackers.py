"""The background models and the tracker of Boom et al. 2014 that are not the default."""

from collections import defaultdict

import cv2
import numpy as np
import pytest

from harness.footage import analysed, frames_of
from shoalwatch.demo.reef import Reef
from shoalwatch_agent.detection.foreground import BACKGROUND_MODELS
from shoalwatch_agent.geometry.boxes import TOP
from shoalwatch_agent.tracking.camshift import CamshiftTracker
from shoalwatch_agent.video.frames import Picture


def water(seed=0):
    return cv2.blur(np.random.default_rng(seed).integers(90, 150, (120, 160), np.uint8), (5, 5))


@pytest.mark.parametrize("name", BACKGROUND_MODELS)
def test_a_background_model_marks_a_passing_fish_and_not_the_noise(name):
    scene = water()
    random = np.random.default_rng(1)
    model = BACKGROUND_MODELS[name](scene)
    for step in range(40):
        frame = (scene + random.normal(0, 1, scene.shape)).astype(np.uint8)
        frame[50:62, 3 * step : 3 * step + 20] = 40
        mask = model.apply(frame)
    assert mask[50:62, 117:137].mean() > 0.9 * 255
    assert not mask[:25].any()
    assert not mask[:, :70].any()


def test_the_intrinsic_model_sees_through_a_cloud():
    model = BACKGROUND_MODELS["im"](water())
    shaded = (water() * 0.6).astype(np.uint8)
    assert not model.apply(shaded).any()


def test_each_method_counts_about_the_same_and_has_an_analysis_of_its_own():
    def run(**settings):
        reef = Reef()
        clips = analysed(frames_of(lambda time_s: reef.picture(reef.fish_at(time_s)), 8), **settings)[0]
        return clips[0]

    usual = run()
    others = [run(detection={"background": name}) for name in ("apmm", "im", "adaboost")]
    others.append(run(tracking={"method": "camshift"}))
    assert len({clip.analysis for clip in (usual, *others)}) == 5
    for clip in others:
        assert clip.all_fish.mean_count == pytest.approx(usual.all_fish.mean_count, rel=0.25)


def test_camshift_tells_two_fish_apart_by_colour_as_they_pass():
    tracker = CamshiftTracker()
    numbers_by_top = defaultdict(set)
    for step in range(15):
        image = cv2.cvtColor(water(), cv2.COLOR_GRAY2BGR)
        boxes = []
        for x, y, colour in ((10 + 8 * step, 40, (0, 0, 220)), (130 - 8 * step, 52, (220, 60, 0))):
            image[y : y + 10, x : x + 16] = colour
            boxes.append([x, y, 16, 10, 0.9])
        for track in tracker.update(step / 5, np.array(boxes, float), Picture.from_bgr(image)):
            numbers_by_top[track.boxes[-1][TOP]].add(track.number)
    assert numbers_by_top == {40: {1}, 52: {2}}
