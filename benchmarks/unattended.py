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
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil

from benchmarks.common import cpu_s, data_folder
from harness.cameras import MjpegCamera, ffmpeg
from harness.footage import film
from harness.relay import Relay
from harness.rig import QUIET, Device, Mosquitto, Processes, Site, editing_toml, kill, rows
from harness.support import SHOALWATCH, wait_for
from shoalwatch_agent import settings
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.wire.link import BrokerSettings

REEF_FPS = 8
CAMERA_FPS = 25
CLIPS_AN_HOUR = 6


def collector_command(site: Site) -> list[object]:
    return [*SHOALWATCH, "collector", "--broker", site.mosquitto.url, "--db", site.db]


def compare(site: Site) -> str:
    """The outbox with the master. The collector's own alerts about a silent device are left out."""
    in_outbox = rows(site.edge / "edge.db", "SELECT identity, body FROM outbox")
    committed = {key: json.loads(body) for key, body in in_outbox}
    merged = {key: json.loads(zlib.decompress(body)) for key, body in site.rows("SELECT identity, body FROM records")}
    keys = [key for key in committed.keys() | merged.keys() if "device-silent" not in key]
    differing = [key for key in keys if committed.get(key) != merged.get(key)]
    ((clips, summed),) = site.rows("SELECT count(*), (SELECT sum(clips) FROM hourly_effort) FROM clips")
    return f"{len(committed):,} records, {len(differing)} differ in the master; {clips} clips, {summed} summed"


def settle(site: Site, agent: subprocess.Popen) -> None:
    def has_sent_everything() -> bool:
        status = site.status()
        return status.is_current and status.answered_s_ago is not None and not status.heartbeat.backlog

    wait_for(has_sent_everything, seconds=600)
    agent.terminate()
    agent.wait()
    with (
        closing(Outbox(site.edge)) as outbox,
        closing(Device(BrokerSettings(url=site.mosquitto.url), outbox)) as device,
    ):
        device.sync()  # Stopping commits the clip in progress, which waits for the next start.


def drops(site: Site, spawn: Processes, count: int = 1000) -> None:
    relay = site.keep(Relay(site.mosquitto.port))
    site.configure(site.keep(MjpegCamera(5)).url, url=relay.url)
    log = site.folder / "agent.log"
    with log.open("a") as errors:
        agent = spawn(site.agent_command(), stdout=subprocess.DEVNULL, stderr=errors)
        spawn(collector_command(site), stdout=subprocess.DEVNULL, stderr=errors)
    process = psutil.Process(agent.pid)
    chance = random.Random(0)
    sizes = []
    for cut in range(count):
        wait_for(lambda cut=cut: relay.connections > cut)
        time.sleep(chance.expovariate(20))  # Some fall within the handshake, and some within a batch.
        relay.cut()
        if cut in (count // 10, count - 1):
            sizes.append(f"{process.memory_info().rss / 1e6:.0f} MB, {process.num_threads()} threads")
    settle(site, agent)
    early, late = sizes
    print(f"{count} drops: {compare(site)}; from {early} to {late}; a log of {log.stat().st_size / 1e3:.1f} kB")


def kills(site: Site, spawn: Processes, count: int = 200, files: int = 40) -> None:
    for seed in range(files):
        film(site.folder / f"footage/{seed}.mp4", 30, seed=seed)
    with editing_toml(site.configure(site.keep(MjpegCamera(5)).url, "footage")) as config:
        _, folder_camera = config["cameras"]
        folder_camera["fps"] = 0.5
    commands = {"agent": site.agent_command(), "collector": collector_command(site)}
    running = {name: spawn(command, **QUIET) for name, command in commands.items()}
    chance = random.Random(0)
    for _ in range(count):
        time.sleep(chance.uniform(0, 5))
        victim = chance.choice(["agent", "collector", "broker"])
        if victim == "broker":
            kill(site.mosquitto.process)
            site.mosquitto.start()
        else:
            assert running[victim].poll() is None, f"the {victim} ended by itself"
            kill(running[victim])
            running[victim] = spawn(commands[victim], **QUIET)
    time.sleep(30)
    settle(site, running["agent"])
    print(f"{count} kills: {compare(site)}")


def day(site: Site, spawn: Processes, hours: float = 24) -> None:
    """Real footage in a loop, as one long file."""
    largest = max((data_folder() / "reef/val").glob("*.flv"), key=lambda path: path.stat().st_size)
    video = site.folder / "day.mkv"
    ffmpeg("-stream_loop", -1, "-i", largest, "-frames:v", round(REEF_FPS * 3600 * hours), "-c", "copy", "-an", video)
    site.configure(video, camera={"fps": REEF_FPS})
    spawn(collector_command(site), **QUIET)
    agent = spawn([*site.agent_command(), "--exit"], **QUIET)
    peaks_mb = defaultdict(float)
    while agent.poll() is None:
        hour = len(site.rows("SELECT 1 FROM clips")) // CLIPS_AN_HOUR
        peaks_mb[hour] = max(peaks_mb[hour], psutil.Process(agent.pid).memory_info().rss / 1e6)
        time.sleep(0.5)
    every_third = [f"{hour}: {peaks_mb[hour]:.0f}" for hour in sorted(peaks_mb)[::3]]
    print(f"{hours:g} hours of footage, peak MB by hour:", *every_third, sep="  ")


def decode(video: VideoFile) -> None:
    for _ in video.decoded():
        pass


def analyse(video: VideoFile, pipeline: Pipeline) -> None:
    for _ in pipeline.run(video.frames(), pipeline.origin_of(video), keep="evidence"):
        pass


def empty(site: Site, _spawn: Processes, videos: int = 3, seconds: int = 30) -> None:
    """Real footage with no fish in it, as a camera would send it."""
    pipeline = Pipeline(settings.CameraSettings(), settings.Site())
    path = site.folder / "empty.mp4"
    filters = f"setpts=N/{CAMERA_FPS}/TB,scale=1920:1080,noise=alls=4:allf=t"
    encoding = ["-vf", filters, "-r", CAMERA_FPS, "-t", seconds, "-b:v", "4M", "-preset", "veryfast"]
    for source in sorted((data_folder() / "coast/val").glob("*NF*.mp4"))[:videos]:
        ffmpeg("-y", "-stream_loop", -1, "-i", source, *encoding, path)
        video = VideoFile(path)
        decoding_s = cpu_s(partial(decode, video))
        whole_s = cpu_s(partial(analyse, video, pipeline))
        frame_ms = 1000 * decoding_s / (seconds * CAMERA_FPS)
        print(f"{source.stem}: decoding {frame_ms:.2f} ms a frame; in all {whole_s / decoding_s:.2f} times that")


def run(scenario: Callable[[Site, Processes], None]) -> None:
    with tempfile.TemporaryDirectory() as folder, closing(Processes()) as spawn:
        broker = Mosquitto(Path(folder), spawn)
        broker.start()
        with Site(Path(folder), broker, master=None) as site:
            scenario(site, spawn)


SCENARIOS = {"empty": empty, "day": day, "kills": kills, "drops": drops}

if __name__ == "__main__":
    for name in sys.argv[1:] or SCENARIOS:
        run(SCENARIOS[name])
