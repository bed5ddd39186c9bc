"""Time and peak memory of every command, export, route and page, on a small input and on a large one.

    python -m benchmarks.everything [video] [files] [training] [master] [FOLDER]

A FOLDER keeps the two masters, of one day and of three years, which are SIMULATED. All of it takes half an hour.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks import inputs
from benchmarks.common import data_folder, print_header
from benchmarks.everything_at_the_centre import time_master
from benchmarks.large_master import DAYS
from benchmarks.timings import Timings
from harness.cameras import MjpegCamera
from harness.rig import Mosquitto, Processes, Site
from shoalwatch_sync.master.database import open_master

DATA = data_folder()
REEF = sorted((DATA / "reef/train").glob("*.flv"))[3]
SCALES = (1, 10)
CAMERA_COUNTS = (1, 8)
WARMING_UP_S = 20


def video(timings: Timings, folder: Path) -> None:
    """Large is ten times as long."""
    short = inputs.encoded(REEF, folder / "320x240 H.264.mkv", "320x240", "H.264")
    _time_analyses(timings, folder, short)
    for scale in SCALES:
        long = inputs.repeated(short, 15 * scale)
        timings.run("demo", long, "--db", folder / f"demo{scale}.db", "--exit")
        timings.run("reprocess", long, "--db", folder / f"reprocessed{scale}.db")
    master = open_master(str(folder / "master.db"), write=True)
    with closing(Processes()) as spawn, Site(folder, Mosquitto(folder, spawn), master) as site:
        site.centre()
        for cameras in CAMERA_COUNTS:
            _time_agent_on_files(timings, site, [inputs.repeated(short, 15)] * cameras)
        for cameras in CAMERA_COUNTS:
            _time_live_agent(timings, site, spawn, cameras)


def _time_analyses(timings: Timings, folder: Path, short: Path) -> None:
    def analyse(about: str, path: Path, *options: str) -> None:
        for scale in SCALES:
            timings.run("analyse", inputs.repeated(path, 3 * scale), "--out", folder / "out", *options, about=about)

    analyse("320x240 H.264", short)
    formats = [("1920x1080", codec) for codec in inputs.CODECS]
    for size, codec in [*formats, ("3840x2160", "H.265")]:
        analyse(f"{size} {codec}", inputs.encoded(REEF, folder / f"{size} {codec}.mkv", size, codec))
    empty = next((DATA / "coast/train").glob("*NF*.mp4"))
    analyse("no fish", inputs.encoded(empty, folder / "empty.mkv", "640x360", "H.264"))
    analyse("300 fish", inputs.school(folder / "school.mp4"))
    tank = next((DATA / "tank").glob("zebrafish-14.*[4i]"))
    analyse("tank", inputs.encoded(tank, folder / "tank.mkv", "1024x1024", "H.264"), "--profile", "tank")
    analyse("with an overlay", short, "--overlay")


def _time_agent_on_files(timings: Timings, site: Site, videos: list[Path]) -> None:
    shutil.rmtree(site.edge, ignore_errors=True)
    site.configure(*videos, camera={})
    timings.run("agent", "run", "--config", site.config, "--exit", about="1 and 8 cameras")
    timings.run("agent", "check", "--config", site.config, "--out", site.folder)


def _time_live_agent(timings: Timings, site: Site, spawn: Processes, cameras: int) -> None:
    address = site.keep(MjpegCamera()).url
    site.configure(*[address] * cameras)
    began_s = time.monotonic()
    agent = spawn(site.agent_command(), stderr=subprocess.PIPE, text=True)
    for _ in range(cameras):
        next(line for line in agent.stderr if "receiving" in line)
    took_s = time.monotonic() - began_s
    time.sleep(WARMING_UP_S)
    timings.add("agent run, to the first frame of 1 and 8 live cameras", took_s, agent)
    timings.run("agent", "status", "--config", site.config)
    agent.terminate()
    agent.wait()


def files(timings: Timings, folder: Path) -> None:
    """Large is ten times as many rows, pictures or videos."""
    coast = next((DATA / "coast/train").glob("*_F1.mp4"))
    for scale in SCALES:
        own = folder / str(scale)
        own.mkdir()
        boxes = inputs.boxes(own / "boxes.csv", 3000 * scale)
        points = inputs.points(own / "points.csv", 9000 * scale)
        observations = inputs.observations(own / "study.csv", 500 * scale)
        videos = inputs.labelled(own / "videos", coast, scale)
        timings.run("--help")
        timings.run("track", boxes, "--fps", 25, "--out", own / "linked.txt")
        timings.run("evaluate", "tracking", boxes, own / "linked.txt")
        timings.run("evaluate", "detection", boxes, own / "linked.txt")
        timings.run("home-range", points, "--fps", 25, "--circle", "500,500,450")
        timings.run("study", "asca", observations, "--factors", "a,b,c")
        timings.run("study", "correlations", observations)
        timings.run("evaluate", "species", inputs.crops(own / "crops", 100 * scale))
        timings.run("evaluate", "single-object", videos, "--trackers", "covariance")


def training(timings: Timings, folder: Path) -> None:
    """Large is ten times as many steps, or as many crops for BGOT."""
    salmon = next((DATA / "keypoints").glob("*.zip"))
    for scale in SCALES:
        own = folder / str(scale)
        own.mkdir()
        steps = ["--steps", 10 * scale]
        crops = inputs.crops(own / "crops", 40 * scale)
        training_nest = DATA / "behaviour/nest-1.mp4"
        other_nests = inputs.labelled(own / "nests", DATA / "behaviour/nest-3.mp4", scale)
        timings.run("train", "detector", REEF, "--fine-tune", "--out", own / "detector", *steps)
        timings.run("train", "species", crops, "--from-scratch", "--out", own / "species", *steps)
        timings.run("train", "species", crops, "--method", "bgot", "--out", own / "bgot", about="by BGOT")
        timings.run("train", "keypoints", salmon, "--out", own / "points", *steps)
        timings.run("train", "behaviour", training_nest, "--behaviour", "FAN", "--out", own / "fanning", *steps)
        timings.run("evaluate", "behaviour", other_nests, "--model", own / "fanning")
    timings.run("evaluate", "keypoints", salmon, "--model", own / "points")


def master(timings: Timings, folder: Path, kept: Path | None) -> None:
    for days in (1, DAYS):
        own = folder / str(days)
        own.mkdir()
        time_master(timings, own, built=(kept or folder) / f"{days}-days.db", days=days, video=REEF)


def main(arguments: list[str]) -> None:
    parts = {"video": video, "files": files, "training": training, "master": master}
    chosen = [word for word in arguments if word in parts] or list(parts)
    kept = next((Path(word) for word in arguments if word not in parts), None)
    parts["master"] = partial(master, kept=kept)
    timings = Timings()
    print_header("What", "Small s", "MB", "Large s", "MB")
    for part in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part](timings, Path(scratch))
        timings.print_new_rows()
    if len(chosen) == len(parts):
        assert not timings.untimed_commands, f"not timed: {timings.untimed_commands}"


if __name__ == "__main__":
    main(sys.argv[1:])
