"""What crosses the link: bytes a day, the draining of a backlog, and an alert behind one.

Everything is on loopback: the outbox and uplink in this process, mosquitto and the collector in their own. The clips
are real ones, from ten minutes of the footage, queued again and again under other ids and times.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path

from common import data_folder

sys.path.insert(0, str(Path(__file__).parent.parent))

import numpy as np

from harness.rig import QUIET, Device, Mosquitto, Processes, Wire
from harness.support import AT_NOON, ROOT, SHOALWATCH, Webhook, alert, clip
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.service.device import Device as DeviceSettings
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_agent.summaries.clips import ClipBoxes
from shoalwatch_agent.video.files import VideoFile
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_agent.video.origin import Origin
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.fleet.folder import Fleet
from shoalwatch_sync.identities import paths_id
from shoalwatch_sync.records import Clip, Paths
from shoalwatch_sync.wire.heartbeat import CameraBeat, Heartbeat
from shoalwatch_sync.wire.link import BrokerSettings

BEAT = Heartbeat(
    **{"interval_s": 86400, "software": "0.1.0", "running_s": 1234567, "backlog": 0, "disk_free_mb": 51234},
    **{"memory_mb": 301, "temperature_c": 54.3, "clock": "confirmed", "certificate_days": 1701},
    cameras=[
        CameraBeat(
            id="cam1",
            deployment="9f2c41d07be35a16",
            analysis="c0a8e1f2b3d45566",
            state="analysing",
            fps=24.9,
            frames=30864175,
        )
    ],
)
HEADER_BYTES = 2 * 52  # IP and TCP, for each segment and for its acknowledgement.


def ten_minutes(videos: list[Path], profile: str, fps: float) -> ClipBoxes:
    pixels = CameraSettings(profile=profile).working_pixels
    frames = (
        frame for video in cycle(videos) for frame in VideoFile(video).frames(pixels) if frame.source_size[1] != 480
    )
    joined = (replace(f, number=n, time_s=(n - 1) / fps) for n, f in enumerate(islice(frames, int(600 * fps)), 1))
    pipeline = Pipeline(CameraSettings(profile=profile), Site(), simulated=True)
    origin = Origin("source", "scene", AT_NOON, pipeline.analysis, pipeline.deployment)
    return next(result for result in pipeline.run(joined, origin) if isinstance(result, ClipBoxes))


def copies(of: ClipBoxes, numbers: range) -> Iterator[Clip | Paths]:
    for n in numbers:
        name = f"{of.clip.id}{of.clip.deployment}-{600 * n}"
        if of.paths:
            yield of.paths.model_copy(update={"id": paths_id(name, of.clip.analysis), "clip": name})
        yield of.clip.model_copy(update={"id": name, "start": of.clip.start + timedelta(minutes=10 * n)})


def with_tracks(count: int | None, whole: ClipBoxes) -> ClipBoxes:
    kept = whole.clip.sightings[:count]
    paths = [path for path in whole.paths.tracks if path.track in {seen.track for seen in kept}]
    fewer_paths = whole.paths.model_copy(update={"tracks": paths}) if paths else None
    return ClipBoxes(whole.clip.model_copy(update={"sightings": kept}), whole.rows, whole.keypoints, paths=fewer_paths)


class Bench(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        folder, spawn = Path(self.enter_context(tempfile.TemporaryDirectory())), self.keep(Processes())
        self.hook, self.outbox, broker = self.keep(Webhook()), self.keep(Outbox(folder)), Mosquitto(folder, spawn)
        Fleet.create(keys := folder / "fleet", ["127.0.0.1"], broker.port, ROOT / "firmware_config")
        with Fleet.opened(keys) as fleet:
            self._box = fleet.add_device("reef", ROOT / "firmware_config", 9)
        broker.start_with((keys / "broker/mosquitto.conf").read_text())
        with (config := keys / "collector/collector.toml").open("a") as file:
            file.write(f'[[notify]]\nurl = "{self.hook.url}"\n')
        spawn([*SHOALWATCH, "collector", "--config", config, "--db", folder / "master.db"], **QUIET)
        self.port = broker.port

    def keep(self, thing):
        return self.enter_context(closing(thing))

    def device(self, port: int | None = None) -> Device:
        files = {"ca": self._box / "ca.pem", "certificate": self._box / "device.pem", "key": self._box / "device.key"}
        settings = BrokerSettings(url=f"mqtts://127.0.0.1:{port or self.port}", **files)
        (device := self.keep(Device(settings, self.outbox, heartbeat=lambda: BEAT))).sync()
        return device


def a_day(name: str, example: ClipBoxes, hours: int) -> None:
    with Bench() as bench:
        device = bench.device((wire := bench.keep(Wire(bench.port))).port)
        for n in range(6 * hours):
            bench.outbox.put(copies(example, range(n, n + 1)))
            device.sync()
        for _ in range(int(86400 / DeviceSettings(id="reef").heartbeat_s)):
            device.uplink.beat_now()
            device.sync()
        with_headers = wire.bytes + HEADER_BYTES * wire.segments
        print(
            f"{name}, {hours} h, {len(example.clip.sightings)} tracks a clip: {wire.bytes / 1e6:.2f} MB a day",
            end="",
        )
        print(f" of TLS, about {with_headers / 1e6:.2f} MB with TCP and IP")


def drain(name: str, example: ClipBoxes, count: int) -> None:
    with Bench() as bench:
        device = bench.device()
        bench.outbox.put([*copies(example, range(count)), alert("urgent", severity="critical")])
        started_s = time.monotonic()
        device.sync(3600)
        took_s, parts = time.monotonic() - started_s, 1 + len(example.clip.windows)
        rates = f"{count / took_s:,.0f} a second, or {count * parts / took_s:,.0f} counting their windows"
        alerted_s = bench.hook.received[0]["at"] - started_s
        print(f"{name}: {count:,} clips in {took_s:.1f} s; {rates}; the alert queued last took {alerted_s:.2f} s")


def alerts_behind(example: ClipBoxes, backlog: int = 100_000, count: int = 200) -> None:
    with Bench() as bench:
        device, delays_s, serial = bench.device(), [], 0
        for k in range(count):
            if (short := backlog - bench.outbox.backlog()) > 0:
                bench.outbox.put(copies(example, range(serial, serial := serial + short)))
            device.run_until(lambda: bench.outbox.backlog() < backlog)
            raised_s = time.monotonic()
            bench.outbox.put([alert(f"a{k}", severity="critical")])
            device.run_until(lambda k=k: len(bench.hook.received) > k)
            delays_s.append(bench.hook.received[k]["at"] - raised_s)
        middle, worst = np.percentile(delays_s, [50, 99])
        print(f"{count} alerts behind {backlog:,} small clips reach a webhook in {middle:.2f} s; {worst:.2f} s at p99")


def slow_link(example: ClipBoxes, count: int = 1000) -> None:
    with Bench() as bench:
        device = bench.device((wire := bench.keep(Wire(bench.port, 10_000, 2.0))).port)
        bench.outbox.put(copies(example, range(count)))
        started_s = time.monotonic()
        device.run_until(lambda: time.monotonic() > started_s + 20)
        raised_s = time.monotonic()
        bench.outbox.put([alert("urgent", severity="critical")])
        device.sync(3600)
        alerted_s = bench.hook.received[0]["at"] - raised_s
        print(f"At 10 kB/s and 4 s there and back: {count} clips in {time.monotonic() - started_s:.0f} s,", end="")
        print(f" {device.uplink.resent} sent twice, {wire.connections} connection; an alert took {alerted_s:.1f} s")


if __name__ == "__main__":
    reef = ten_minutes(find_videos([data_folder() / "reef"]), "reef", 8)
    tank = ten_minutes([next((data_folder() / "tank").glob("zebrafish-8.*"))], "tank", 28)
    for tracks in (0, 100, 300, None):  # The footage was chosen for its fish, and is far busier than most.
        a_day("Reef", with_tracks(tracks, reef), 12)
    a_day("Tank", tank, 24)
    drain("30 days of a reef", reef, 30 * 144)
    drain("30 days of a tank", tank, 30 * 144)
    small = ClipBoxes(clip(), np.empty(0), np.empty(0))
    drain("Small simulated clips", small, 50_000)
    alerts_behind(small)
    slow_link(reef, 200)
