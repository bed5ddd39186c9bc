"""Inputs for the benchmarks, made at any size. Video is real footage encoded anew, unless it says SIMULATED."""

import shutil
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import data_folder
from harness.support import program
from shoalwatch.demo.reef import HEIGHT, WIDTH, Reef
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.writer import VideoWriter

CODECS = {
    "H.264": ("libx264", "-preset", "veryfast", "-crf", "26"),
    "H.265": ("libx265", "-preset", "ultrafast", "-crf", "28", "-x265-params", "log-level=none"),
    "MJPEG": ("mjpeg", "-q:v", "6"),
}
FULL_HD = (1920, 1080)
_FPS = 25


def _ffmpeg(*arguments: object) -> None:
    subprocess.run([program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)], check=True)


def repeated(video: Path, times: int) -> Path:
    out = video.with_stem(f"{video.stem} x{times}")
    _ffmpeg("-stream_loop", times - 1, "-i", video, "-c", "copy", out)
    return out


def encoded(source: Path, out: Path, size: str, codec: str, seconds: int = 4) -> Path:
    """At 25 frames a second. `size` is written as 640x360."""
    filters = f"setpts=N/{_FPS}/TB,scale={size.replace('x', ':')}"
    shaping = ["-vf", filters, "-r", _FPS, "-t", seconds, "-an"]
    _ffmpeg("-stream_loop", -1, "-i", source, *shaping, "-c:v", *CODECS[codec], out)
    return out


def enlarged(video: Path, out: Path) -> Path:
    """The same frames at 1080p, as H.264."""
    source = VideoFile(video)
    with closing(VideoWriter(out, source.rate, quality=18)) as writer:
        for time_s, frame, _ in source.decoded():
            writer.write(cv2.resize(frame.to_ndarray(format="bgr24"), FULL_HD, interpolation=cv2.INTER_CUBIC), time_s)
    return out


def school(out: Path, fish: int = 300, seconds: int = 4) -> Path:
    """SIMULATED small fish, which cross the picture from left to right and come in again."""
    reef = Reef()
    random = np.random.default_rng(0)
    starts = random.uniform(0, (WIDTH, HEIGHT), (fish, 2))
    velocities = random.normal((25, 0), (8, 3), (fish, 2))
    lengths = np.full(fish, 13)
    with closing(VideoWriter(out, _FPS)) as writer:
        for time_s in np.arange(_FPS * seconds) / _FPS:
            places = (starts + velocities * time_s) % (WIDTH, HEIGHT)
            writer.write(reef.picture(np.column_stack([places, lengths])), time_s)
    return out


def table(out: Path, header: str, columns: list[np.ndarray]) -> Path:
    np.savetxt(out, np.column_stack(columns), fmt="%.6g", delimiter=",", header=header, comments="")
    return out


def boxes(out: Path, frames: int, fish: int = 10) -> Path:
    """Random walks that begin far apart."""
    starts = 200 * np.arange(fish)[:, None]
    walks = starts + np.random.default_rng(0).normal(0, 2, (frames, fish, 2)).cumsum(axis=0)
    frame_indices, tracks = np.divmod(np.arange(frames * fish), fish)
    sizes = np.tile((40, 20), (len(tracks), 1))
    return table(out, "frame,track,left,top,width,height", [frame_indices + 1, tracks, walks.reshape(-1, 2), sizes])


def points(out: Path, frames: int, parts: int = 20) -> Path:
    header = ",".join(["frame", *(f"part{part}.x,part{part}.y" for part in range(parts))])
    return table(out, header, [np.arange(frames), np.random.default_rng(0).normal(500, 90, (frames, 2 * parts))])


def observations(out: Path, rows: int) -> Path:
    """The factors a, b and c, and twelve measurements."""
    random = np.random.default_rng(0)
    levels = random.integers((3, 3, 5), size=(rows, 3))
    measurements = random.normal(size=(rows, 12))
    header = ",".join(["a", "b", "c", *(f"v{index}" for index in range(12))])
    return table(out, header, [levels, measurements])


def crops(out: Path, each: int) -> Path:
    """Species folders, with `each` pictures from each of four genera."""
    with zipfile.ZipFile(data_folder() / "species/train.zip") as source:
        for genus in ("Amphiprion", "Chromis", "Dascyllus", "Plectroglyphidodon"):
            names = [name for name in source.namelist() if name.startswith(genus) and name.endswith("jpg")]
            source.extractall(out, names[:each])
    return out


def labelled(out: Path, source: Path, copies: int) -> Path:
    """One video with its labels, under several names."""
    out.mkdir()
    for copy in range(copies):
        for path in source.parent.glob(f"{source.stem}.*"):
            shutil.copy(path, out / f"{copy}-{path.name}")
    return out
