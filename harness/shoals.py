"""Tight shoals, SIMULATED from the true boxes of real zebrafish, and how well a tracker keeps their fish apart.

A shoal is several copies of one sequence laid over each other, each mirrored and from another moment, and drawn
together about one centre. So no shoal holds fish from two sequences.
"""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import linear_sum_assignment

from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.files.box_tables import read_boxes
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.geometry.boxes import CORNER, RECTANGLE, SIZE

FILMED_FPS = 60
_FRAMES = 720
_SEEDS = range(6)

_CENTRE = slice(0, 2)
"""The columns of a path before its size."""
_TOP_LEFT = slice(0, 2)
_BOTTOM_RIGHT = slice(2, 4)
_INWARDS = np.array([1, 1, -1, -1])
"""The direction in which the left, top, right and bottom of a box move when it shrinks."""

_BODY_MARGIN = 0.1  # A body fills the middle 80% of its box.
_HIDDEN_SHARE = 0.6
_LEAST_IN_SIGHT_PX = 10

Linker = Callable[[BoxTable, float], Iterator[tuple[int, int, list[float]]]]
"""Takes boxes and their frame rate, and gives each box with its frame and track."""


class Case(NamedTuple):
    fps: int
    fish: int | None
    """None is the sequence as it was filmed."""
    scale: float = 1.0
    """Of the boxes. Small fish swim more lengths a second."""
    jitter: float = 0.0
    """Of each side of a box, in its diagonals."""
    missed: float = 0.0
    """The share of the boxes that are left out."""
    hiding: bool = False
    """A box holds only what the fish in front leave in sight, as in the labels of real overlaps."""


CASES = {
    "As filmed, 10 fps": Case(fps=10, fish=None),
    "As filmed, 5 fps": Case(fps=5, fish=None),
    "10 fish, 10 fps": Case(fps=10, fish=10),
    "15 fish, 10 fps": Case(fps=10, fish=15),
    "10 fish that hide each other, 10 fps": Case(fps=10, fish=10, hiding=True),
    "10 fish, 5 fps": Case(fps=5, fish=10),
    "10 half-size fish, 5 fps": Case(fps=5, fish=10, scale=0.5),
    "10 fish, 10 fps, 2% jitter, 5% missed": Case(fps=10, fish=10, jitter=0.02, missed=0.05),
}


def sequence_files(data: Path, sequence: str) -> list[Path]:
    return sorted(data.glob(f"tracks/zebrafish-{sequence}-*.txt"))


def mean_idf1(files: list[Path], case: Case, link: Linker) -> float:
    scores = []
    for file in files:
        paths = _paths_in(file)
        for seed in _SEEDS:
            scores.append(_idf1(_table_of(paths, case, seed), case.fps, link))
    return float(np.mean(scores))


def _paths_in(file: Path) -> Floats:
    """By fish and frame: centre x and y, width and height."""
    table = read_boxes(file)
    boxes = np.array([table.boxes[table.tracks == fish] for fish in np.unique(table.tracks)])
    sizes = boxes[..., SIZE]
    return np.concatenate([boxes[..., CORNER] + sizes / 2, sizes], axis=2)


def _shoal(paths: Floats, fish: int, random: np.random.Generator) -> Floats:
    """Each copy's own slow drift is taken out, which keeps all of them in one place."""
    copies = []
    for _ in range(math.ceil(fish / len(paths))):
        start = random.integers(paths.shape[1] - _FRAMES)
        copy = paths[:, start : start + _FRAMES].copy()
        drift = gaussian_filter1d(copy[..., _CENTRE].mean(axis=0), FILMED_FPS, axis=0, mode="nearest")
        copy[..., _CENTRE] -= drift
        copy[..., _CENTRE] *= random.choice([-1, 1], 2)
        copies.append(copy)
    return np.concatenate(copies)[:fish]


def _in_sight(sides: Floats) -> Floats:
    """By fish, nearest first, and frame: left, top, right and bottom."""
    sides = sides.copy()
    opposite_sides = np.roll(sides, 2, axis=2)
    bodies = (1 - _BODY_MARGIN) * sides + _BODY_MARGIN * opposite_sides
    for index, far in enumerate(sides):
        for near in bodies[:index]:
            _hide(far, near)
    return sides


def _hide(far: Floats, near: Floats) -> None:
    """In the frames where `near` covers most of `far`, cut that down to the side on which most of it sticks out."""
    top_left = np.maximum(far[:, _TOP_LEFT], near[:, _TOP_LEFT])
    bottom_right = np.minimum(far[:, _BOTTOM_RIGHT], near[:, _BOTTOM_RIGHT])
    covered = (bottom_right - top_left).clip(0).prod(axis=1)
    area = (far[:, _BOTTOM_RIGHT] - far[:, _TOP_LEFT]).prod(axis=1)
    frames = np.flatnonzero(covered > _HIDDEN_SHARE * area)
    sticking_out = ((near - far) * _INWARDS)[frames]
    side = sticking_out.argmax(axis=1)
    opposite = (side + 2) % 4
    far[frames, opposite] = far[frames, side] + sticking_out.max(axis=1).clip(_LEAST_IN_SIGHT_PX) * _INWARDS[side]


def _table_of(paths: Floats, case: Case, seed: int) -> BoxTable:
    random = np.random.default_rng(seed)
    if case.fish:
        paths = _shoal(paths, case.fish, random)
    paths = paths[:, seed :: FILMED_FPS // case.fps]
    tracks, frames = np.indices(paths.shape[:2]).reshape(2, -1) + 1
    centres = paths[..., _CENTRE].reshape(-1, 2)
    sizes = paths[..., SIZE].reshape(-1, 2) * case.scale
    sides = np.hstack([centres - sizes / 2, centres + sizes / 2])
    if case.hiding:
        sides = _in_sight(sides.reshape(paths.shape)).reshape(-1, 4)
    sides += random.normal(0, case.jitter, sides.shape) * np.hypot(*sizes.T)[:, None]
    corners = sides[:, _TOP_LEFT]
    boxes = np.hstack([corners, (sides[:, _BOTTOM_RIGHT] - corners).clip(1)])
    kept = random.random(len(boxes)) >= case.missed
    count = kept.sum()
    return BoxTable(
        frames=frames[kept],
        tracks=tracks[kept],
        boxes=boxes[kept],
        certainties=np.ones(count),
        species=np.full(count, ""),
        sure=np.zeros(count, bool),
        labels=np.full(count, ""),
    )


def _idf1(table: BoxTable, fps: float, link: Linker) -> float:
    """Each box is its own fish's, and not whichever it overlaps, which is stricter than `evaluate tracking`."""
    rows = zip(table.frames.tolist(), table.boxes.tolist(), table.tracks.tolist(), strict=True)
    fish_of = {(frame, *box): fish for frame, box, fish in rows}
    pairs = [(fish_of[frame, *box[RECTANGLE]], track) for frame, track, box in link(table, fps)]
    fish, tracks = np.array(pairs).T
    shared_boxes = np.zeros((fish.max() + 1, tracks.max() + 1))
    np.add.at(shared_boxes, (fish, tracks), 1)
    best_match = linear_sum_assignment(shared_boxes, maximize=True)
    return float(shared_boxes[best_match].sum() / len(pairs))
