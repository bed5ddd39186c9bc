"""The composed scenes that detectors learn from."""

import numpy as np
import pytest

from harness.footage import film
from shoalwatch_agent.geometry.boxes import CORNER, SIZE
from shoalwatch_training.scenes.chance import Chance
from shoalwatch_training.scenes.composer import Composer, stock_from
from shoalwatch_training.scenes.examples import read_sources
from shoalwatch_training.scenes.scene import Scene, moments
from shoalwatch_training.scenes.sprites import COLOURS, OPACITY, resized
from shoalwatch_training.scenes.stock import Stock

SIDE = 160


@pytest.fixture(scope="module")
def composer(tmp_path_factory):
    video = film(tmp_path_factory.mktemp("footage") / "reef.mp4")
    video.with_suffix(".txt").write_text("5,1,100,100,40,20\n")
    sources = read_sources([video], [], 320 * 240)
    return Composer(sources, stock_from(sources, Chance(0), 4), side=SIDE, moving=True, drawn_share=0.5)


def test_any_scene_has_its_boxes_inside_it_and_comes_again_from_its_seed(composer):
    scenes = [composer.compose(Chance(seed)) for seed in range(300)]
    boxes = np.vstack([scene.boxes for scene in scenes])
    assert len(boxes) > 300
    assert boxes[:, CORNER].min() >= 0
    assert (boxes[:, CORNER] + boxes[:, SIZE]).max() <= SIDE + 1e-6
    assert boxes[:, SIZE].min() > 0
    assert np.array_equal(scenes[7].images, composer.compose(Chance(7)).images)


@pytest.mark.parametrize("seed", range(10))
def test_a_laid_fish_is_boxed_where_it_shows(seed):
    chance = Chance(seed)
    scene = Scene.of(np.full((SIDE, SIDE, 3), 255, np.uint8), moments(chance, moving=False))
    sprite = resized(Stock([], chance, drawn=1).from_above[0], 60)
    sprite[..., OPACITY] = np.where(sprite[..., OPACITY] > 40, 255, 0)
    scene.add_fish(sprite, chance.uniform(40, 120, (1, 2)))
    scene.settle_labels()
    rows, columns = np.nonzero(scene.images[0].min(2) < 255)
    shown = [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]
    assert scene.boxes.tolist() == [pytest.approx(shown, abs=1)]


def test_a_fish_that_is_mostly_hidden_is_neither_a_label_nor_a_negative():
    scene = Scene.of(np.full((SIDE, SIDE, 3), 200, np.uint8), np.zeros(1))
    dark = np.full((20, 60, 4), (30, 30, 30, 255), np.uint8)
    scene.add_fish(dark, np.array([[80.0, 80]]))
    darker = dark.copy()
    darker[..., COLOURS] //= 2
    scene.add_fish(darker, np.array([[95.0, 80]]))
    scene.settle_labels()
    assert scene.boxes.tolist() == [[65, 70, 60, 20]]
    assert scene.unlabelled.tolist() == [[50, 70, 15, 20]]


def test_settling_labels_again_boxes_only_the_fish_laid_since():
    scene = Scene.of(np.full((SIDE, SIDE, 3), 200, np.uint8), np.zeros(1))
    dark = np.full((20, 60, 4), (30, 30, 30, 255), np.uint8)
    for y in (40.0, 120.0):
        scene.add_fish(dark, np.array([[80, y]]))
        scene.settle_labels()
    assert scene.boxes.tolist() == [[50, 30, 60, 20], [50, 110, 60, 20]]
