"""SYNTHETIC grazing: real fish, cut out by their outlines, and moved by a script over real seagrass at 25 fps.

A grazing fish noses down and sweeps its head from side to side. The others swim, turn, and hover, often nose down too.
"""

import json
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from shoalwatch_agent.arrays import Floats, Pixels
from shoalwatch_agent.geometry import boxes
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_agent.video.writer import VideoWriter

_FPS = 25
_WIDTH = 480
_HEIGHT = 270
_SIZE = (_WIDTH, _HEIGHT)
_LANES_Y = (85, 185)
_TURNS_BACK_PX = 140  # From the middle of the picture.
_BEHAVIOURS = ("swimming", "turning", "hovering", "grazing")

_PATCH = 128  # The side of the square that holds a cut-out fish, which is half as long.
_COLOUR = slice(0, 3)
_OPACITY = 3
_FISH_FROM_A_VIDEO = 6
_LEAST_LENGTH_PX = 45
_EDGE_PX = 3
_HEAD_OVER_TAIL = 1.25  # How much deeper one end must be to be taken for the head.


class _Motion(NamedTuple):
    speed_bl_s: float
    pitch: float
    """In radians, nose down."""
    tail_beat_bl: float
    head_sweep_bl: float


class _Swimmer:
    def __init__(self, patch: Pixels, lane_y: float, random: np.random.Generator) -> None:
        self._patch = patch
        self._lane_y = lane_y
        self._random = random
        self.length = random.uniform(45, 90)
        self._place = np.array([random.uniform(100, 380), lane_y])
        self._yaw = random.choice([0, np.pi])
        self.behaviour = "hovering"
        self._left_s = 0.5
        self._motion = _Motion(0, 0, 0, 0)
        self._wanted = self._motion
        self._turn_a_second = 0.0
        self._beat_phase = 0.0
        self._sweep_phase = 0.0
        self._beat_hz = 2.0
        self._sweep_hz = 2.0

    def step(self) -> None:
        """Move on by one frame."""
        self._left_s -= 1 / _FPS
        is_leaving = (self._place[0] - _WIDTH / 2) * np.cos(self._yaw) > _TURNS_BACK_PX
        if self._left_s <= 0 or (is_leaving and self.behaviour == "swimming"):
            self._change_behaviour(is_leaving)
        self._motion = _Motion(*(self._motion + 0.3 * np.subtract(self._wanted, self._motion)))
        if self.behaviour == "turning":
            self._yaw += self._turn_a_second / _FPS
        self._beat_phase += 2 * np.pi * self._beat_hz / _FPS
        self._sweep_phase += 2 * np.pi * self._sweep_hz / _FPS * self._random.uniform(0.6, 1.4)
        direction = np.array([np.cos(self._yaw), 0.3 * np.sin(self._motion.pitch)])
        self._place += self._motion.speed_bl_s * self.length / _FPS * direction
        self._place[1] += 0.02 * (self._lane_y - self._place[1]) + self._random.normal(0, 0.1)

    def draw(self, picture: Pixels) -> list[float]:
        """Gives its box."""
        sprite = self._sprite()
        corner = self._place - len(sprite) / 2
        layer = cv2.warpAffine(sprite, np.column_stack([np.eye(2), corner]), _SIZE)
        left, top, width, height = cv2.boundingRect((layer[..., _OPACITY] > 20).astype(np.uint8))
        under = picture[top : top + height, left : left + width]
        over = layer[top : top + height, left : left + width]
        opacity = over[..., [_OPACITY]] / 255
        under[:] = under + (over[..., _COLOUR].astype(np.float32) - under) * opacity
        return [left, top, width, height]

    def _change_behaviour(self, is_leaving: bool) -> None:
        uniform = self._random.uniform
        normal = self._random.normal
        if is_leaving and self.behaviour != "turning":
            self.behaviour = "turning"
        else:
            self.behaviour = self._random.choice([name for name in _BEHAVIOURS if name != self.behaviour])
        self._left_s = uniform(0.6, 1.4) if self.behaviour == "turning" else uniform(0.8, 3)
        turned_round = np.pi * np.round(self._yaw / np.pi + self._random.choice([-1, 1]))
        self._turn_a_second = (turned_round - self._yaw) / self._left_s
        self._beat_hz = uniform(1.5, 3.5)
        self._sweep_hz = uniform(1.2, 3)
        motions = {
            "swimming": _Motion(uniform(0.4, 1.6), normal(0, 0.2), uniform(0.06, 0.14), 0),
            "turning": _Motion(uniform(0.2, 0.8), normal(0, 0.3), uniform(0.06, 0.14), 0),
            "hovering": _Motion(uniform(0, 0.15), uniform(-0.1, 0.7), uniform(0.01, 0.06), 0),
            "grazing": _Motion(uniform(0, 0.15), uniform(0.1, 0.7), uniform(0.01, 0.08), uniform(0.04, 0.14)),
        }
        self._wanted = motions[self.behaviour]

    def _sprite(self) -> Pixels:
        """The cut-out fish, turned, pitched and bent. Distances here are in body lengths from its middle."""
        _, pitch, beat, sweep = self._motion
        side = int(self.length * 1.5)
        axis = (np.arange(side, dtype=np.float32) - side / 2) / self.length
        x, y = np.meshgrid(axis, axis)
        facing = np.cos(self._yaw + 2 * sweep * np.sin(self._sweep_phase))
        x = x / np.copysign(max(abs(facing), 0.25), facing)
        along = x * np.cos(pitch) + y * np.sin(pitch)
        across = y * np.cos(pitch) - x * np.sin(pitch)
        towards_tail = (0.3 - along).clip(0, 1)
        towards_head = (along + 0.3).clip(0, 1)
        across = across + beat * towards_tail**2 * np.sin(self._beat_phase + 4 * along)
        across = across + sweep * towards_head * np.sin(self._sweep_phase)
        along = along * (1 + beat * towards_tail * np.cos(2 * self._beat_phase))
        columns = (_PATCH / 2 * (1 + along)).astype(np.float32)
        rows = (_PATCH / 2 * (1 + across)).astype(np.float32)
        return cv2.remap(self._patch, columns, rows, cv2.INTER_LINEAR)


def film_set(source: Path, out: Path, count: int, seconds: int, seed: int, most_videos: int = 99) -> Path:
    """`count` videos, each with a table of labelled boxes beside it, made from the outlined videos in `source`."""
    sceneries, fish = _materials(source, most_videos)
    out.mkdir(parents=True)
    stride = max(len(sceneries) // count, 1)
    for index in range(count):
        scenery = sceneries[index * stride % len(sceneries)]
        _film(out / f"synthetic-{index}.mp4", scenery, fish, seconds, seed + index)
    return out


def _film(path: Path, scenery: Pixels, fish: list[Pixels], seconds: int, seed: int) -> None:
    """The boxes jitter as a detector's do."""
    random = np.random.default_rng(seed)
    swimmers = [_Swimmer(fish[random.integers(len(fish))], lane_y, random) for lane_y in _LANES_Y]
    x, y = np.meshgrid(np.arange(_WIDTH, dtype=np.float32), np.arange(_HEIGHT, dtype=np.float32))
    noise = random.normal(0, 2, (2 * _HEIGHT, _WIDTH, 1)).astype(np.int16)
    lines = ["frame,track,left,top,width,height,label\n"]
    with closing(VideoWriter(path, _FPS, quality=23)) as writer:
        for frame in range(seconds * _FPS):
            sway = 7 * y / _HEIGHT * np.sin(2.2 * frame / _FPS + x[:1] / 45 + seed)
            picture = cv2.remap(scenery, x + sway, y + 0.2 * sway, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            for track, swimmer in enumerate(swimmers, 1):
                swimmer.step()
                box = swimmer.draw(picture)
                if box[boxes.WIDTH]:
                    jittered = box + random.normal(0, 0.02 * swimmer.length, 4)
                    cells = ",".join(f"{value:.1f}" for value in jittered)
                    lines.append(f"{frame + 1},{track},{cells},{swimmer.behaviour}\n")
            row = random.integers(_HEIGHT)
            writer.write((picture + noise[row : row + _HEIGHT]).clip(0, 255).astype(np.uint8), frame / _FPS)
    path.with_suffix(".csv").write_text("".join(lines))


def _materials(folder: Path, most_videos: int) -> tuple[list[Pixels], list[Pixels]]:
    """Each video's scenery, and its whole side-on fish as BGRA, facing right within a square."""
    sceneries = []
    fish = []
    for path in find_videos([folder])[:most_videos]:
        frames = [frame.to_ndarray(format="bgr24") for _, frame, _ in VideoFile(path).decoded()]
        scenery = np.median(frames[:: len(frames) // 9 + 1], axis=0).astype(np.uint8)
        sceneries.append(cv2.resize(scenery, _SIZE))
        patches = []
        for outline in json.loads(path.with_suffix(".polygons.json").read_text())[::7]:
            points = np.reshape(outline["polygon"], (-1, 2))
            if _is_whole_and_side_on(points):
                patches.append(_facing_right(_cut_out(frames[outline["frame"] - 1], points)))
        fish += [patch for patch in patches if patch is not None][:_FISH_FROM_A_VIDEO]
    return sceneries, fish


def _is_whole_and_side_on(points: Floats) -> bool:
    width, height = np.ptp(points, axis=0)
    is_whole = points.min() >= _EDGE_PX and (points <= np.subtract(_SIZE, _EDGE_PX)).all()
    return is_whole and width >= _LEAST_LENGTH_PX and 1.8 < width / max(height, 1) < 3


def _cut_out(frame: Pixels, points: Floats) -> Pixels:
    opacity = cv2.fillPoly(np.zeros(frame.shape[:2], np.uint8), [points.round().astype(np.int32)], 255)
    size = np.ptp(points, axis=0)
    centre = points.min(axis=0) + size / 2
    scale = _PATCH / 2 / size[0]
    matrix = np.column_stack([np.eye(2) * scale, _PATCH / 2 - scale * centre])
    return cv2.warpAffine(np.dstack([frame, cv2.GaussianBlur(opacity, (3, 3), 0)]), matrix, (_PATCH, _PATCH))


def _facing_right(patch: Pixels) -> Pixels | None:
    """A fish is slimmest just before its tail. One whose ends are alike would as often swim backwards."""
    depths = patch[:, _PATCH // 4 : -_PATCH // 4, _OPACITY].sum(axis=0)
    left = depths[10:22].mean()
    right = depths[-22:-10].mean()
    if right > _HEAD_OVER_TAIL * left:
        return patch
    if left > _HEAD_OVER_TAIL * right:
        return patch[:, ::-1].copy()
    return None
