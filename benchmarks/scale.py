"""1,000 SIMULATED devices against one collector, and `reprocess` on one worker and on two. Give `fleet` or `reprocess`.

Each device has the real uplink and its own connection to mosquitto on loopback. Only its outbox is made up.
"""

import resource
import selectors
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection
from contextlib import closing
from datetime import timedelta
from itertools import islice
from pathlib import Path

from common import data_folder

sys.path.insert(0, str(Path(__file__).parent.parent))

import numpy as np
import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from harness.rig import QUIET, Mosquitto, Processes, rows
from harness.support import NOON, SHOALWATCH, Webhook, alert, clip, program, wait_for
from link import BEAT, ten_minutes
from shoalwatch_agent.video.finding import find_videos
from shoalwatch_sync.edge.uplink import Uplink
from shoalwatch_sync.records import Clip
from shoalwatch_sync.wire.link import Message
from shoalwatch_sync.wire.protocol import Ack, down_topic

DEVICES = 1000


class Simulated:
    """The outbox and the link of one device."""

    epoch, mark, has_room = "e", 0, True

    def __init__(self, name: str, port: int) -> None:
        self.pending: dict[int, str] = {}
        self.alerts: dict[int, str] = {}
        self.uplink, self.client = Uplink(name, self, self, lambda: BEAT), Client(CallbackAPIVersion.VERSION2, name)
        self.client.on_message = lambda _, __, message: self.uplink.handle(Message(message.topic, message.payload))
        self.client.connect("127.0.0.1", port, 3600)
        self.client.subscribe(down_topic(name))
        self.publish = self.client.publish

    def waiting(self, limit: int, in_flight: Collection[int] = (), alerts_only: bool = False) -> list[tuple[int, str]]:
        entries = (self.alerts if alerts_only else self.pending).items()
        return list(islice((entry for entry in entries if entry[0] not in in_flight), limit))

    def acknowledge(self, ack: Ack) -> None:
        for number in (number for first, last in ack.stored for number in range(first, last + 1)):
            self.pending.pop(number, None)
            self.alerts.pop(number, None)


class Crowd:
    def __init__(self, folder: Path, spawn: Processes, hook: Webhook) -> None:
        (broker := Mosquitto(folder, spawn)).start()
        (config := folder / "collector.toml").write_text(
            f'[broker]\nurl = "{broker.url}"\n[[notify]]\nurl = "{hook.url}"\n'
        )
        self.db, self._hook, self._numbers = folder / "master.db", hook, iter(range(1, 10**9))
        self.collector = psutil.Process(
            spawn([*SHOALWATCH, "collector", "--config", config, "--db", self.db], **QUIET).pid
        )
        wait_for(lambda: "collector-" in broker.log.read_text())
        self.devices, self._ready = (
            [Simulated(f"d{n}", broker.port) for n in range(DEVICES)],
            selectors.DefaultSelector(),
        )
        for device in self.devices:
            self._ready.register(device.client.socket(), selectors.EVENT_READ, device)
        self.settle()

    def load(self, example: Clip, each: int) -> None:
        for number in islice(self._numbers, each):
            changes = {"id": f"c{number}", "start": NOON + timedelta(minutes=10 * number)}
            text = example.model_copy(update=changes).model_dump_json()
            for device in self.devices:
                device.pending[number] = text

    def settle(self, alerting: bool = False) -> tuple[float, float, list[float]]:
        """Seconds and the collector's processor seconds until all is acknowledged, and each alert's delay."""
        began_s, busy_s, raised_s, round_s = time.monotonic(), sum(self.collector.cpu_times()[:2]), [], 0.0
        self._hook.received.clear()
        while not round_s or not all(device.uplink.synced for device in self.devices):
            if time.monotonic() > round_s + 0.5:
                round_s = time.monotonic()
                for device in self.devices:
                    device.uplink.send()
                if alerting and len(self._hook.received) == len(raised_s):
                    device, number = self.devices[len(raised_s) * 7 % DEVICES], next(self._numbers)
                    device.alerts[number] = alert(f"a{number}", severity="critical").model_dump_json()
                    raised_s.append(time.monotonic())
                    device.uplink.send()
            for key, _ in self._ready.select(0.02):
                key.data.client.loop_read()
                key.data.uplink.send()
        spent = time.monotonic() - began_s, sum(self.collector.cpu_times()[:2]) - busy_s
        self._hook.titles(len(raised_s))
        return *spent, [told["at"] - then_s for told, then_s in zip(self._hook.received, raised_s, strict=True)]


def fleet(folder: Path) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    reef = ten_minutes(find_videos([data_folder() / "reef"]), "reef", 8)
    reef = reef.model_copy(update={"sightings": reef.sightings[:100]})
    with closing(Processes()) as spawn, closing(Webhook()) as hook:
        crowd, total = Crowd(folder, spawn, hook), 0
        for device in crowd.devices:
            device.uplink.beat_now()
        print(f"A heartbeat costs the collector {1000 * crowd.settle()[1] / DEVICES:.1f} ms")
        for name, example, each in (
            ("small clips", clip(), 500),
            ("clips of 100 tracks", reef, 1),
            ("those", reef, 20),
        ):
            crowd.load(example, each)
            size, (took_s, busy_s, delays_s) = crowd.db.stat().st_size, crowd.settle(alerting=True)
            count, total = each * DEVICES, total + each * DEVICES
            assert rows(crowd.db, "SELECT count(*), (SELECT sum(clips) FROM hourly_effort) FROM clips") == [
                (total,) * 2
            ]
            print(
                f"{each} {name} from each: {count / took_s:,.0f} a second, {1000 * busy_s / count:.2f} ms and", end=" "
            )
            print(f"{(crowd.db.stat().st_size - size) / count / 1000:.1f} kB each;", end=" ")
            print(
                f"{len(delays_s)} alerts took {np.median(delays_s):.2f} s, and at most {max(delays_s):.2f} s;", end=" "
            )
            print(f"the collector holds {crowd.collector.memory_info().rss / 1e6:.0f} MB", flush=True)


def reprocess(folder: Path, clips: int = 48) -> None:
    """Ten-minute clips at 8 frames a second, each a different piece of reef footage in a loop."""
    (archive := folder / "archive").mkdir()
    for number, video in enumerate((find_videos([data_folder() / "reef"]) * 2)[:clips]):
        loop = "-v", "error", "-stream_loop", "-1", "-i", video, "-frames:v", "4800", "-an", "-c", "copy"
        subprocess.run(
            [program("ffmpeg"), *loop, "-metadata", f"title={number}", archive / f"{number}-202406010900.mkv"],
            check=True,
        )
    took_s, made = {}, {}
    for workers in (1, 2):
        began_s, db = time.monotonic(), folder / f"{workers}.db"
        command = "reprocess", archive, "--db", db, "--workers", str(workers), "--fps", "8"
        subprocess.run([*SHOALWATCH, *command], check=True, stdout=subprocess.DEVNULL)
        took_s[workers], made[workers] = (
            time.monotonic() - began_s,
            sorted(rows(db, "SELECT identity, body FROM records")),
        )
    print(f"{clips} clips: {took_s[1]:.0f} s on one worker, {took_s[1] / took_s[2]:.2f} times as fast on two;", end=" ")
    print(f"{len(made[1])} records, {'the same' if made[1] == made[2] else 'DIFFERENT'}")


if __name__ == "__main__":
    for scenario in sys.argv[1:] or ["fleet", "reprocess"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"fleet": fleet, "reprocess": reprocess}[scenario](Path(scratch))
