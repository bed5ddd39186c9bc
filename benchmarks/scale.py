"""1,000 SIMULATED devices against one collector, and `reprocess` on one worker and on two.

Give `fleet` or `reprocess`, or else both run. Each device has the real uplink and its own connection to mosquitto on
loopback. Only its outbox is made up.
"""

import itertools
import math
import resource
import selectors
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.common import data_folder
from benchmarks.examples import CLIP_S, HEARTBEAT, reef_clip
from harness.cameras import ffmpeg
from harness.records import NOON, alert, clip
from harness.rig import QUIET, Mosquitto, Processes, rows, write_toml
from harness.support import SHOALWATCH, wait_for
from harness.webhook import Webhook
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_sync.edge.uplink import Uplink
from shoalwatch_sync.records import Clip
from shoalwatch_sync.wire.link import Message
from shoalwatch_sync.wire.protocol import Ack, NumberedEntry, down_topic

ROUND_S = 0.5
ALERT_STRIDE = 7  # Each alert comes from the device this many further on.
REEF_FPS = 8


class SimulatedDevice:
    """It is both the outbox and the link of its uplink."""

    epoch = "e"
    mark = 0
    has_room = True

    def __init__(self, name: str, port: int) -> None:
        self.clips: dict[int, str] = {}
        self.alerts: dict[int, str] = {}
        self.uplink = Uplink(name, outbox=self, link=self, heartbeat=lambda: HEARTBEAT)
        self.client = Client(CallbackAPIVersion.VERSION2, name)
        self.client.on_message = self._hear
        self.client.connect("127.0.0.1", port, keepalive=3600)
        self.client.subscribe(down_topic(name))

    def publish(self, topic: str, payload: bytes) -> None:
        self.client.publish(topic, payload)

    def waiting(self, limit: int, in_flight: Collection[int] = (), alerts_only: bool = False) -> list[NumberedEntry]:
        entries = self.alerts if alerts_only else self.clips
        unsent = ((number, text) for number, text in entries.items() if number not in in_flight)
        return list(itertools.islice(unsent, limit))

    def acknowledge(self, ack: Ack) -> None:
        for first, last in ack.stored:
            for number in range(first, last + 1):
                self.clips.pop(number, None)
                self.alerts.pop(number, None)

    def _hear(self, _client: Client, _userdata: None, message: MQTTMessage) -> None:
        self.uplink.handle(Message(message.topic, message.payload))


class Settling(NamedTuple):
    """What it took until all was acknowledged."""

    took_s: float
    collector_cpu_s: float
    alert_delays_s: list[float]


class SimulatedFleet:
    def __init__(self, folder: Path, spawn: Processes, webhook: Webhook, size: int) -> None:
        self.db = folder / "master.db"
        self._webhook = webhook
        self._numbers = itertools.count(1)
        broker = Mosquitto(folder, spawn)
        broker.start()
        settings = {"broker": {"url": broker.url}, "notify": [{"url": webhook.url}]}
        config = write_toml(folder / "collector.toml", settings)
        collector = spawn([*SHOALWATCH, "collector", "--config", config, "--db", self.db], **QUIET)
        self.collector = psutil.Process(collector.pid)
        wait_for(lambda: "collector-" in broker.log.read_text())
        self.devices = [SimulatedDevice(f"d{number}", broker.port) for number in range(size)]
        self._sockets = selectors.DefaultSelector()
        for device in self.devices:
            self._sockets.register(device.client.socket(), selectors.EVENT_READ, device)
        self.settle()

    def load(self, example: Clip, each: int) -> None:
        for number in itertools.islice(self._numbers, each):
            changes = {"id": f"c{number}", "start": NOON + timedelta(seconds=CLIP_S * number)}
            text = example.model_copy(update=changes).model_dump_json()
            for device in self.devices:
                device.clips[number] = text

    def settle(self, with_alerts: bool = False) -> Settling:
        """With alerts, a new one is raised in each round in which the one before has been told."""
        began_s = time.monotonic()
        cpu_before_s = self._collector_cpu_s()
        self._webhook.received.clear()
        raised_s = []
        round_s = -math.inf
        while True:
            if time.monotonic() > round_s + ROUND_S:
                round_s = time.monotonic()
                for device in self.devices:
                    device.uplink.send()
                if with_alerts and len(self._webhook.received) == len(raised_s):
                    raised_s.append(self._raise_alert(len(raised_s)))
            for ready, _ in self._sockets.select(0.02):
                device = ready.data
                device.client.loop_read()
                device.uplink.send()
            if all(device.uplink.synced for device in self.devices):
                break
        took_s = time.monotonic() - began_s
        cpu_s = self._collector_cpu_s() - cpu_before_s
        self._webhook.titles(len(raised_s))
        delays_s = [told["at"] - then_s for told, then_s in zip(self._webhook.received, raised_s, strict=True)]
        return Settling(took_s, cpu_s, delays_s)

    def _raise_alert(self, index: int) -> float:
        device = self.devices[index * ALERT_STRIDE % len(self.devices)]
        number = next(self._numbers)
        device.alerts[number] = alert(f"a{number}", severity="critical").model_dump_json()
        raised_s = time.monotonic()
        device.uplink.send()
        return raised_s

    def _collector_cpu_s(self) -> float:
        times = self.collector.cpu_times()
        return times.user + times.system


def clips_in(db: Path) -> int:
    ((clips, summed),) = rows(db, "SELECT count(*), (SELECT coalesce(sum(clips), 0) FROM hourly_effort) FROM clips")
    assert clips == summed
    return clips


def time_a_load(devices: SimulatedFleet, name: str, example: Clip, each: int) -> None:
    count = each * len(devices.devices)
    clips_before = clips_in(devices.db)
    bytes_before = devices.db.stat().st_size
    devices.load(example, each)
    took_s, cpu_s, delays_s = devices.settle(with_alerts=True)
    assert clips_in(devices.db) == clips_before + count
    kb_each = (devices.db.stat().st_size - bytes_before) / count / 1000
    print(
        f"{each} {name} from each: {count / took_s:,.0f} a second,"
        f" {1000 * cpu_s / count:.2f} ms and {kb_each:.1f} kB each;"
        f" {len(delays_s)} alerts took {np.median(delays_s):.2f} s, and at most {max(delays_s):.2f} s;"
        f" the collector holds {devices.collector.memory_info().rss / 1e6:.0f} MB",
        flush=True,
    )


def fleet(folder: Path, size: int = 1000, clip_s: int = CLIP_S) -> None:
    _, most_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_open_files, most_open_files))
    whole = reef_clip(clip_s).clip
    reef = whole.model_copy(update={"sightings": whole.sightings[:100]})
    with closing(Processes()) as spawn, closing(Webhook()) as webhook:
        devices = SimulatedFleet(folder, spawn, webhook, size)
        for device in devices.devices:
            device.uplink.beat_now()
        print(f"A heartbeat costs the collector {1000 * devices.settle().collector_cpu_s / size:.1f} ms")
        time_a_load(devices, "small clips", clip(), each=500)
        time_a_load(devices, "clips of 100 tracks", reef, each=1)
        time_a_load(devices, "those", reef, each=20)


def time_reprocessing(archive: Path, db: Path, workers: int) -> tuple[float, list[tuple]]:
    """The seconds that it took, and the records that it made."""
    began_s = time.monotonic()
    command = ["reprocess", archive, "--db", db, "--workers", str(workers), "--fps", str(REEF_FPS)]
    subprocess.run([*SHOALWATCH, *command], check=True, stdout=subprocess.DEVNULL)
    took_s = time.monotonic() - began_s
    return took_s, sorted(rows(db, "SELECT identity, body FROM records"))


def reprocess(folder: Path, clips: int = 48, clip_s: int = CLIP_S) -> None:
    """Each clip is a piece of reef footage in a loop. Its title makes it differ from every other."""
    archive = folder / "archive"
    archive.mkdir()
    videos = itertools.cycle(find_videos([data_folder() / "reef"]))
    for number, video in enumerate(itertools.islice(videos, clips)):
        looping = ["-stream_loop", -1, "-i", video, "-frames:v", clip_s * REEF_FPS, "-an", "-c", "copy"]
        ffmpeg(*looping, "-metadata", f"title={number}", archive / f"{number}-202406010900.mkv")
    one_s, by_one = time_reprocessing(archive, folder / "1.db", workers=1)
    two_s, by_two = time_reprocessing(archive, folder / "2.db", workers=2)
    verdict = "the same" if by_one == by_two else "DIFFERENT"
    print(
        f"{clips} clips: {one_s:.0f} s on one worker, {one_s / two_s:.2f} times as fast on two;"
        f" {len(by_one)} records, {verdict}"
    )


SCENARIOS = {"fleet": fleet, "reprocess": reprocess}

if __name__ == "__main__":
    for scenario in sys.argv[1:] or SCENARIOS:
        with tempfile.TemporaryDirectory() as scratch:
            SCENARIOS[scenario](Path(scratch))
