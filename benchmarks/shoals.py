"""IDF1 of `track` and of the live tracker in tight shoals, which are simulated from the true boxes of real zebrafish.

A shoal is several copies of one sequence laid over each other, each mirrored and from another moment, and drawn
together about one centre. So no shoal holds fish from two sequences.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import linear_sum_assignment

from common import data_folder
from shoalwatch_agent.arrays import Floats
from shoalwatch_agent.files.box_tables import read_boxes
from shoalwatch_agent.files.linking import link_boxes
from shoalwatch_agent.geometry.box_table import BoxTable
from shoalwatch_agent.tracking.tracker import Tracker

FILMED_FPS, FRAMES = 60, 720
SEEDS = range(6)


class Case(NamedTuple):
    fps: int
    fish: int | None
    """None is the sequence as it was filmed."""
    scale: float = 1.0
    """Of the boxes. Small fish swim more lengths a second."""
    jitter: float = 0.0
    """Of each side of a box, in its diagonals."""
    missed: float = 0.0
    hiding: bool = False
    """A box holds only what the fish in front leave in sight, as in the labels of real overlaps."""


CASES = {
    "As filmed, 10 fps": Case(10, None),
    "As filmed, 5 fps": Case(5, None),
    "10 fish, 10 fps": Case(10, 10),
    "15 fish, 10 fps": Case(10, 15),
    "10 fish that hide each other, 10 fps": Case(10, 10, hiding=True),
    "10 fish, 5 fps": Case(5, 10),
    "10 half-size fish, 5 fps": Case(5, 10, scale=0.5),
    "10 fish, 10 fps, 2% jitter, 5% missed": Case(10, 10, jitter=0.02, missed=0.05),
}


def paths_in(file: Path) -> Floats:
    """By fish and frame: centre x and y, width and height."""
    table = read_boxes(file)
    boxes = np.array([table.boxes[table.tracks == fish] for fish in np.unique(table.tracks)])
    return np.concatenate([boxes[..., :2] + boxes[..., 2:] / 2, boxes[..., 2:]], 2)


def shoal(paths: Floats, fish: int, random: np.random.Generator) -> Floats:
    """Each copy's own slow drift is taken out, which keeps all of them in one place."""
    copies = []
    for _ in range(-(-fish // len(paths))):
        start = random.integers(paths.shape[1] - FRAMES)
        copy = paths[:, start : start + FRAMES].copy()
        copy[..., :2] -= gaussian_filter1d(copy[..., :2].mean(0), FILMED_FPS, axis=0, mode="nearest")
        copy[..., :2] *= random.choice([-1, 1], 2)
        copies.append(copy)
    return np.concatenate(copies)[:fish]


def in_sight(sides: Floats) -> Floats:
    """By fish, nearest first, and frame: left, top, right and bottom. A body fills the middle 80% of its box."""
    sides = sides.copy()
    bodies = 0.9 * sides + 0.1 * np.roll(sides, 2, 2)
    for far, own in enumerate(sides):
        for near in bodies[:far]:
            shared = (np.minimum(own[:, 2:], near[:, 2:]) - np.maximum(own[:, :2], near[:, :2])).clip(0)
            hidden = np.flatnonzero(shared.prod(1) > 0.6 * (own[:, 2:] - own[:, :2]).prod(1))
            beyond = ((near - own) * (1, 1, -1, -1))[hidden]
            side = beyond.argmax(1)  # The one on which most of it sticks out.
            own[hidden, (side + 2) % 4] = own[hidden, side] + beyond.max(1).clip(10) * np.where(side < 2, 1, -1)
    return sides


def table_of(paths: Floats, case: Case, seed: int) -> BoxTable:
    random = np.random.default_rng(seed)
    if case.fish:
        paths = shoal(paths, case.fish, random)
    paths = paths[:, seed :: FILMED_FPS // case.fps]
    tracks, frames = np.indices(paths.shape[:2]).reshape(2, -1) + 1
    centres, sizes = np.split(paths.reshape(-1, 4) * (1, 1, case.scale, case.scale), 2, 1)
    sides = np.hstack([centres - sizes / 2, centres + sizes / 2])
    if case.hiding:
        sides = in_sight(sides.reshape(paths.shape)).reshape(-1, 4)
    sides += random.normal(0, case.jitter, sides.shape) * np.hypot(*sizes.T)[:, None]
    boxes = np.hstack([sides[:, :2], (sides[:, 2:] - sides[:, :2]).clip(1)])
    kept = random.random(len(boxes)) >= case.missed
    blank = np.full(kept.sum(), "")
    return BoxTable(frames[kept], tracks[kept], boxes[kept], np.ones(len(blank)), blank, blank != "", blank)


def live(table: BoxTable, fps: float) -> Iterator[tuple[int, int, list[float]]]:
    tracker = Tracker()
    for frame, rows in table.by_frame.items():
        for track in tracker.update(frame / fps, np.column_stack([table.boxes[rows], table.certainties[rows]])):
            yield frame, track.number, track.boxes[-1]


Linker = Callable[[BoxTable, float], Iterator[tuple[int, int, list[float]]]]


def idf1(table: BoxTable, fps: float, link: Linker) -> float:
    """Each box is its own fish's, and not whichever it overlaps, which is stricter than `evaluate tracking`."""
    rows = zip(table.frames.tolist(), table.boxes.tolist(), table.tracks.tolist(), strict=True)
    fish_of = {(frame, *box): fish for frame, box, fish in rows}
    fish, tracks = np.array([(fish_of[frame, *box[:4]], track) for frame, track, box in link(table, fps)]).T
    shared = np.zeros((fish.max() + 1, tracks.max() + 1))
    np.add.at(shared, (fish, tracks), 1)
    return float(shared[linear_sum_assignment(shared, maximize=True)].sum() / len(fish))


def mean_idf1(files: list[Path], case: Case, link: Linker) -> float:
    tables = [table_of(paths, case, seed) for paths in map(paths_in, files) for seed in SEEDS]
    return float(np.mean([idf1(table, case.fps, link) for table in tables]))


if __name__ == "__main__":
    sequences = {name: sorted(data_folder().glob(f"tracks/zebrafish-{name}-*.txt")) for name in ("02", "03")}
    print("| Shoal | `track`, sequence 02 | `track`, 03 | Live, 02 | Live, 03 |")
    print("|---|---|---|---|---|")
    for name, case in CASES.items():
        figures = [mean_idf1(files, case, link) for link in (link_boxes, live) for files in sequences.values()]
        print(f"| {name} |", " | ".join(f"{figure:.2f}" for figure in figures), "|", flush=True)
