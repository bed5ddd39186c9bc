"""SYNTHETIC grazing: real fish, cut out by their outlines, and moved by a script over real seagrass at 25 fps.

A grazing fish noses down and sweeps its head from side to side. The others swim, turn, and hover, often nose down too.
"""

import json
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_agent.video.writer import VideoWriter

FPS, SIZE = 25, (480, 270)
_PATCH = 128


def materials(folder: Path, most_videos: int = 99) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each video's scenery, and its whole side-on fish as BGRA, facing right within a square."""
    sceneries, fish = [], []
    for path in find_videos([folder])[:most_videos]:
        frames = [frame.to_ndarray(format="bgr24") for _, frame, _ in VideoFile(path).decoded()]
        sceneries.append(cv2.resize(np.median(frames[:: len(frames) // 9 + 1], 0).astype(np.uint8), SIZE))
        outlines = json.loads(path.with_suffix(".polygons.json").read_text())
        cut = (_cut(frames[outline["frame"] - 1], np.reshape(outline["polygon"], (-1, 2))) for outline in outlines[::7])
        fish += [patch for patch in cut if patch is not None][:6]
    return sceneries, fish


def _cut(frame: np.ndarray, points: np.ndarray) -> np.ndarray | None:
    low, (width, height) = points.min(0), np.ptp(points, axis=0)
    if (
        width < 45
        or not 1.8 < width / max(height, 1) < 3
        or low.min() < 3
        or (points.max(0) > np.subtract(SIZE, 3)).any()
    ):
        return None
    opacity = cv2.fillPoly(np.zeros(frame.shape[:2], np.uint8), [points.round().astype(np.int32)], 255)
    scale = _PATCH / 2 / width
    matrix = np.column_stack([np.eye(2) * scale, _PATCH / 2 - scale * (low + np.ptp(points, axis=0) / 2)])
    patch = cv2.warpAffine(np.dstack([frame, cv2.GaussianBlur(opacity, (3, 3), 0)]), matrix, (_PATCH,) * 2)
    # A fish is slimmest just before its tail. One whose ends are alike would as often swim backwards.
    depths = patch[:, _PATCH // 4 : -_PATCH // 4, 3].sum(0)
    left, right = depths[10:22].mean(), depths[-22:-10].mean()
    return patch if right > 1.25 * left else patch[:, ::-1].copy() if left > 1.25 * right else None


class Swimmer:
    def __init__(self, patch: np.ndarray, lane: float, random: np.random.Generator) -> None:
        self._patch, self._random, self._lane = patch, random, lane
        self.length, self.place = random.uniform(45, 90), np.array([random.uniform(100, 380), lane])
        self.yaw, self.doing, self._left_s = random.choice([0, np.pi]), "hovering", 0.5
        self._now, self._wanted = np.zeros(4), np.zeros(4)  # Speed, pitch, tail beat and sweep.
        self._beat = self._sweep = self._turning = 0.0
        self._beat_hz = self._sweep_hz = 2.0

    def step(self) -> None:
        random = self._random
        near_the_edge = (self.place[0] - SIZE[0] / 2) * np.cos(self.yaw) > 140
        if (left_s := self._left_s - 1 / FPS) <= 0 or (near_the_edge and self.doing == "swimming"):
            others = [name for name in ("swimming", "turning", "hovering", "grazing") if name != self.doing]
            self.doing = "turning" if near_the_edge and self.doing != "turning" else random.choice(others)
            left_s = random.uniform(0.6, 1.4) if self.doing == "turning" else random.uniform(0.8, 3)
            self._turning = (np.pi * np.round(self.yaw / np.pi + random.choice([-1, 1])) - self.yaw) / left_s
            self._beat_hz, self._sweep_hz = random.uniform(1.5, 3.5), random.uniform(1.2, 3)
            self._wanted = {
                "swimming": (random.uniform(0.4, 1.6), random.normal(0, 0.2), random.uniform(0.06, 0.14), 0),
                "turning": (random.uniform(0.2, 0.8), random.normal(0, 0.3), random.uniform(0.06, 0.14), 0),
                "hovering": (random.uniform(0, 0.15), random.uniform(-0.1, 0.7), random.uniform(0.01, 0.06), 0),
                "grazing": (
                    random.uniform(0, 0.15),
                    random.uniform(0.1, 0.7),
                    random.uniform(0.01, 0.08),
                    random.uniform(0.04, 0.14),
                ),
            }[self.doing]
        self._left_s = left_s
        self._now += 0.3 * (self._wanted - self._now)
        self.yaw += self._turning / FPS * (self.doing == "turning")
        self._beat += 2 * np.pi * self._beat_hz / FPS
        self._sweep += 2 * np.pi * self._sweep_hz / FPS * random.uniform(0.6, 1.4)
        self.place += self._now[0] * self.length / FPS * np.array([np.cos(self.yaw), 0.3 * np.sin(self._now[1])])
        self.place[1] += 0.02 * (self._lane - self.place[1]) + random.normal(0, 0.1)

    def draw(self, picture: np.ndarray) -> list[float]:
        """Gives its box."""
        _, pitch, beat, sweep = self._now
        side = int(self.length * 1.5)
        x, y = np.meshgrid(*[(np.arange(side, dtype=np.float32) - side / 2) / self.length] * 2)
        facing = np.cos(self.yaw + 2 * sweep * np.sin(self._sweep))
        x = x / np.copysign(max(abs(facing), 0.25), facing)
        along, across = x * np.cos(pitch) + y * np.sin(pitch), y * np.cos(pitch) - x * np.sin(pitch)
        tail, head = (0.3 - along).clip(0, 1), (along + 0.3).clip(0, 1)
        across = across + beat * tail**2 * np.sin(self._beat + 4 * along) + sweep * head * np.sin(self._sweep)
        along = along * (1 + beat * tail * np.cos(2 * self._beat))
        sprite = cv2.remap(
            self._patch, *((_PATCH / 2 * (1 + axis)).astype(np.float32) for axis in (along, across)), cv2.INTER_LINEAR
        )
        corner = self.place - side / 2
        layer = cv2.warpAffine(sprite, np.column_stack([np.eye(2), corner]), SIZE)
        left, top, width, height = cv2.boundingRect((layer[..., 3] > 20).astype(np.uint8))
        under, over = (image[top : top + height, left : left + width] for image in (picture, layer))
        under[:] = under + (over[..., :3].astype(np.float32) - under) * (over[..., 3:] / 255)
        return [left, top, width, height]


def film_grazing(path: Path, scenery: np.ndarray, fish: list[np.ndarray], seconds: int, seed: int) -> None:
    """With a table of boxes beside it, which jitter as a detector's do."""
    random = np.random.default_rng(seed)
    swimmers = [Swimmer(fish[random.integers(len(fish))], lane, random) for lane in (85, 185)]
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in SIZE))
    noise, lines = (
        random.normal(0, 2, (2 * SIZE[1], SIZE[0], 1)).astype(np.int16),
        ["frame,track,left,top,width,height,label"],
    )
    with closing(VideoWriter(path, FPS, quality=23)) as writer:
        for frame in range(seconds * FPS):
            sway = 7 * y / SIZE[1] * np.sin(2.2 * frame / FPS + x[:1] / 45 + seed)
            picture = cv2.remap(scenery, x + sway, y + 0.2 * sway, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            for track, swimmer in enumerate(swimmers, 1):
                swimmer.step()
                if (box := swimmer.draw(picture))[2]:
                    jittered = box + random.normal(0, 0.02 * swimmer.length, 4)
                    lines.append(
                        f"{frame + 1},{track},{','.join(f'{value:.1f}' for value in jittered)},{swimmer.doing}"
                    )
            row = random.integers(SIZE[1])
            writer.write((picture + noise[row : row + SIZE[1]]).clip(0, 255).astype(np.uint8), frame / FPS)
    path.with_suffix(".csv").write_text("\n".join([*lines, ""]))


def film_set(source: Path, out: Path, count: int, seconds: int, seed: int, most_videos: int = 99) -> Path:
    sceneries, fish = materials(source, most_videos)
    out.mkdir(parents=True)
    for k in range(count):
        film_grazing(
            out / f"synthetic-{k}.mp4",
            sceneries[k * max(len(sceneries) // count, 1) % len(sceneries)],
            fish,
            seconds,
            seed + k,
        )
    return out
