"""The long forms of the fault tests, with real processes on loopback and a SIMULATED reef before the camera.

Give any of `drops`, `kills`, `day` and `empty`; else all run, which takes about 45 minutes.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
import zlib
from collections import deque
from contextlib import closing
from pathlib import Path

from common import cpu_s, data_folder

sys.path.insert(0, str(Path(__file__).parent.parent))

import psutil

from harness.rig import QUIET, Device, MjpegCamera, Mosquitto, Processes, Site, Wire, kill, rows
from harness.support import SHOALWATCH, film, program, wait_for
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.wire.link import BrokerSettings


def commands(site: Site) -> tuple[list[object], list[object]]:
    collector = [*SHOALWATCH, "collector", "--broker", site.mosquitto.url, "--db", site.db]
    return [*SHOALWATCH, "agent", "run", "--config", site.config], collector


def compare(site: Site) -> str:
    committed = {
        key: json.loads(body) for key, body in rows(site.edge / "edge.db", "SELECT identity, body FROM outbox")
    }
    merged = {key: json.loads(zlib.decompress(body)) for key, body in site.rows("SELECT identity, body FROM records")}
    differing = sum(
        committed.get(key) != merged.get(key) for key in committed.keys() | merged.keys() if "device-silent" not in key
    )
    ((clips, summed),) = site.rows("SELECT count(*), (SELECT sum(clips) FROM hourly_effort) FROM clips")
    return f"{len(committed):,} records, {differing} differ in the master; {clips} clips, {summed} summed"


def settle(site: Site, agent: subprocess.Popen) -> None:
    wait_for(
        lambda: (now := site.status()).is_current and now.answered_s_ago is not None and not now.heartbeat.backlog, 600
    )
    agent.terminate()
    agent.wait()
    with (
        closing(Outbox(site.edge)) as outbox,
        closing(Device(BrokerSettings(url=site.mosquitto.url), outbox)) as device,
    ):
        device.sync()  # Stopping commits the clip in progress, which waits for the next start.


def drops(site: Site, spawn: Processes, count: int = 1000) -> None:
    wire, chance, log = site.keep(Wire(site.mosquitto.port)), random.Random(0), site.folder / "agent.log"
    site.configure(site.keep(MjpegCamera(5)).url, url=wire.url)
    agent, _ = (spawn(command, stdout=subprocess.DEVNULL, stderr=log.open("a")) for command in commands(site))
    marks, process = [], psutil.Process(agent.pid)
    for cut in range(count):
        wait_for(lambda cut=cut: wire.connections > cut)
        time.sleep(chance.expovariate(20))  # Some fall within the handshake, and some within a batch.
        wire.cut()
        if cut in (count // 10, count - 1):
            marks.append(f"{process.memory_info().rss / 1e6:.0f} MB, {process.num_threads()} threads")
    settle(site, agent)
    print(f"{count} drops: {compare(site)}; from {marks[0]} to {marks[1]}; a log of {log.stat().st_size / 1e3:.1f} kB")


def kills(site: Site, spawn: Processes, count: int = 200) -> None:
    for seed in range(40):
        film(site.folder / f"footage/{seed}.mp4", 30, seed=seed)
    site.configure(site.keep(MjpegCamera(5)).url, "footage")
    site.config.write_text(site.config.read_text() + "fps = 0.5\n")
    chance, by_name = random.Random(0), dict(zip(("agent", "collector"), commands(site), strict=True))
    running = {name: spawn(command, **QUIET) for name, command in by_name.items()}
    for _ in range(count):
        time.sleep(chance.uniform(0, 5))
        if (victim := chance.choice(["agent", "collector", "broker"])) == "broker":
            kill(site.mosquitto.process)
            site.mosquitto.start()
        else:
            assert running[victim].poll() is None, f"the {victim} ended by itself"
            kill(running[victim])
            running[victim] = spawn(by_name[victim], **QUIET)
    time.sleep(30)
    settle(site, running["agent"])
    print(f"{count} kills: {compare(site)}")


def day(site: Site, spawn: Processes) -> None:
    """Real footage in a loop, as one file of 24 hours at 8 frames a second."""
    clip, video = (
        max((data_folder() / "reef/val").glob("*.flv"), key=lambda path: path.stat().st_size),
        site.folder / "day.mkv",
    )
    loop = [
        program("ffmpeg"),
        "-v",
        "error",
        "-stream_loop",
        "-1",
        "-i",
        clip,
        "-frames:v",
        str(8 * 86400),
        "-c",
        "copy",
    ]
    subprocess.run([*loop, "-an", video], check=True)
    site.configure(video, camera="fps = 8")
    command, collector = commands(site)
    spawn(collector, **QUIET)
    agent, by_hour = spawn([*command, "--exit"], **QUIET), {}
    while agent.poll() is None:
        hour = sum(count for (count,) in site.rows("SELECT count(*) FROM clips")) // 6
        by_hour[hour] = max(by_hour.get(hour, 0), psutil.Process(agent.pid).memory_info().rss / 1e6)
        time.sleep(0.5)
    print(
        "24 hours of footage, peak MB by hour:",
        *(f"{hour}: {by_hour[hour]:.0f}" for hour in sorted(by_hour)[::3]),
        sep="  ",
    )


def empty(site: Site, _: Processes) -> None:
    """Real footage with no fish in it, as a camera would send it."""
    from shoalwatch_agent.pipeline import Pipeline
    from shoalwatch_agent.settings import CameraSettings
    from shoalwatch_agent.settings import Site as Place
    from shoalwatch_agent.video.files import VideoFile

    pipeline = Pipeline(CameraSettings(), Place())
    for source in sorted((data_folder() / "coast/val").glob("*NF*.mp4"))[:3]:
        encode = [
            "-vf",
            "setpts=N/25/TB,scale=1920:1080,noise=alls=4:allf=t",
            "-r",
            "25",
            "-t",
            "30",
            "-b:v",
            "4M",
            "-preset",
            "veryfast",
        ]
        subprocess.run(
            [
                program("ffmpeg"),
                "-v",
                "error",
                "-y",
                "-stream_loop",
                "-1",
                "-i",
                source,
                *encode,
                path := site.folder / "empty.mp4",
            ],
            check=True,
        )
        video = VideoFile(path)
        decoding_s = cpu_s(lambda video=video: deque(video.decoded(), 0))
        whole_s = cpu_s(
            lambda video=video: deque(pipeline.run(video.frames(), pipeline.origin_of(video), keep="evidence"), 0)
        )
        print(
            f"{source.stem}: decoding {decoding_s / 0.75:.2f} ms a frame; in all {whole_s / decoding_s:.2f} times that"
        )


if __name__ == "__main__":
    for scenario in sys.argv[1:] or ["empty", "day", "kills", "drops"]:
        with tempfile.TemporaryDirectory() as folder, closing(Processes()) as processes:
            (broker := Mosquitto(Path(folder), processes)).start()
            with Site(Path(folder), broker, None) as place:
                {"drops": drops, "kills": kills, "day": day, "empty": empty}[scenario](place, processes)
