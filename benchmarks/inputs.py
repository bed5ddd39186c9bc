"""Inputs for `everything.py`, made at any size. Video is real footage encoded anew, unless it says SIMULATED."""

import shutil
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np

from common import data_folder
from harness.support import program
from shoalwatch.demo.reef import Reef
from shoalwatch_agent.video.writer import VideoWriter

CODECS = {
    "H.264": ("libx264", "-preset", "veryfast", "-crf", "26"),
    "H.265": ("libx265", "-preset", "ultrafast", "-crf", "28", "-x265-params", "log-level=none"),
    "MJPEG": ("mjpeg", "-q:v", "6"),
}


def _ffmpeg(*arguments: object) -> None:
    subprocess.run([program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)], check=True)


def repeated(video: Path, times: int) -> Path:
    _ffmpeg("-stream_loop", times - 1, "-i", video, "-c", "copy", out := video.with_stem(f"{video.stem} x{times}"))
    return out


def encoded(source: Path, out: Path, size: str, codec: str, seconds: int = 4) -> Path:
    """At 25 frames a second."""
    shaping = "-vf", f"setpts=N/25/TB,scale={size.replace('x', ':')}", "-r", 25, "-t", seconds, "-an"
    _ffmpeg("-stream_loop", -1, "-i", source, *shaping, "-c:v", *CODECS[codec], out)
    return out


def school(out: Path, fish: int = 300, seconds: int = 4) -> Path:
    """SIMULATED."""
    reef, random = Reef(), np.random.default_rng(0)
    places, speeds = random.uniform(0, (320, 240), (fish, 2)), random.normal((25, 0), (8, 3), (fish, 2))
    with closing(VideoWriter(out, 25)) as writer:
        for time_s in np.arange(25 * seconds) / 25:
            writer.write(
                reef.picture(np.column_stack([(places + speeds * time_s) % (320, 240), np.full(fish, 13)])), time_s
            )
    return out


def table(out: Path, header: str, columns: list[np.ndarray]) -> Path:
    np.savetxt(out, np.column_stack(columns), "%.6g", ",", header=header, comments="")
    return out


def boxes(out: Path, frames: int, fish: int = 10) -> Path:
    walks = np.random.default_rng(0).normal(0, 2, (frames, fish, 2)).cumsum(0) + 200 * np.arange(fish)[:, None]
    numbers, tracks = np.divmod(np.arange(frames * fish), fish)
    return table(
        out,
        "frame,track,left,top,width,height",
        [numbers + 1, tracks, walks.reshape(-1, 2), np.tile((40, 20), (len(tracks), 1))],
    )


def points(out: Path, frames: int, parts: int = 20) -> Path:
    header = ",".join(["frame", *(f"part{k}.{axis}" for k in range(parts) for axis in "xy")])
    return table(out, header, [np.arange(frames), np.random.default_rng(0).normal(500, 90, (frames, 2 * parts))])


def observations(out: Path, rows: int) -> Path:
    random = np.random.default_rng(0)
    header = ",".join(["a", "b", "c", *(f"v{k}" for k in range(12))])
    return table(out, header, [random.integers((3, 3, 5), size=(rows, 3)), random.normal(size=(rows, 12))])


def crops(out: Path, each: int) -> Path:
    with zipfile.ZipFile(data_folder() / "species/train.zip") as source:
        for species in ("Amphiprion", "Chromis", "Dascyllus", "Plectroglyphidodon"):
            source.extractall(
                out, [name for name in source.namelist() if name.startswith(species) and name.endswith("jpg")][:each]
            )
    return out


def labelled(out: Path, source: Path, copies: int) -> Path:
    """One video with its labels, under several names."""
    out.mkdir()
    for copy in range(copies):
        for path in source.parent.glob(f"{source.stem}.*"):
            shutil.copy(path, out / f"{copy}-{path.name}")
    return out
