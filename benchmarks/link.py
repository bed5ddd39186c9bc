"""What crosses the link: bytes a day, the draining of a backlog, and an alert behind one.

Everything is on loopback: the outbox and uplink in this process, mosquitto and the collector in their own. The clips
are real ones, from ten minutes of the footage, queued again and again under other ids and times.
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.examples import CLIP_S, HEARTBEAT, reef_clip, tank_clip
from harness.fleet_site import FleetSite
from harness.records import alert, clip
from harness.relay import Relay
from harness.rig import QUIET, Device, Mosquitto, Processes, editing_toml
from harness.support import SHOALWATCH
from harness.webhook import Webhook
from shoalwatch_agent.service.device import Device as DeviceSettings
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.identities import paths_id
from shoalwatch_sync.records import Clip, Paths

HEADER_BYTES = 2 * 52  # IP and TCP, for each segment and for its acknowledgement.
DAY_S = 86400
CLIPS_AN_HOUR = 3600 // CLIP_S
CLIPS_A_MONTH = 30 * 24 * CLIPS_AN_HOUR
PATIENCE_S = 3600


class Example(NamedTuple):
    clip: Clip
    paths: Paths | None = None

    def copies(self, numbers: range) -> Iterator[Clip | Paths]:
        for number in numbers:
            name = f"{self.clip.id}{self.clip.deployment}-{CLIP_S * number}"
            start = self.clip.start + timedelta(seconds=CLIP_S * number)
            if self.paths:
                yield self.paths.model_copy(update={"id": paths_id(name, self.clip.analysis), "clip": name})
            yield self.clip.model_copy(update={"id": name, "start": start})

    def with_tracks(self, count: int) -> "Example":
        sightings = self.clip.sightings[:count]
        tracks = {sighting.track for sighting in sightings}
        kept = [path for path in self.paths.tracks if path.track in tracks]
        paths = self.paths.model_copy(update={"tracks": kept}) if kept else None
        return Example(self.clip.model_copy(update={"sightings": sightings}), paths)


class Centre(ExitStack):
    """A broker with TLS and a collector that tells a webhook, with the outbox of one device."""

    def __init__(self) -> None:
        super().__init__()
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        spawn = self._keep(Processes())
        self.webhook = self._keep(Webhook())
        self.outbox = self._keep(Outbox(folder))
        self._site = FleetSite(folder, Mosquitto(folder, spawn), master=None)
        self._site.create("reef")
        self._site.mosquitto.start_with((self._site.keys / "broker/mosquitto.conf").read_text())
        config = self._site.keys / "collector/collector.toml"
        with editing_toml(config) as settings:
            settings["notify"] = [{"url": self.webhook.url}]
        spawn([*SHOALWATCH, "collector", "--config", config, "--db", self._site.db], **QUIET)

    def relay(self, **options: float) -> Relay:
        return self._keep(Relay(self._site.mosquitto.port, **options))

    def device(self, through: Relay | None = None) -> Device:
        settings = self._site.credentials(self._site.keys / "devices/reef")
        if through:
            settings = settings.model_copy(update={"url": f"mqtts://127.0.0.1:{through.port}"})
        device = self._keep(Device(settings, self.outbox, heartbeat=lambda: HEARTBEAT))
        device.sync()
        return device

    def told_s(self, index: int) -> float:
        """The uptime at which the webhook had this one of its messages."""
        self.webhook.titles(index + 1)
        return self.webhook.received[index]["at"]

    def _keep(self, thing):
        return self.enter_context(closing(thing))


def a_day(name: str, example: Example, hours: int) -> None:
    with Centre() as centre:
        relay = centre.relay()
        device = centre.device(through=relay)
        for number in range(hours * CLIPS_AN_HOUR):
            centre.outbox.put(example.copies(range(number, number + 1)))
            device.sync()
        for _ in range(int(DAY_S / DeviceSettings(id="reef").heartbeat_s)):
            device.uplink.beat_now()
            device.sync()
        with_headers = relay.bytes + HEADER_BYTES * relay.segments
        print(
            f"{name}, {hours} h, {len(example.clip.sightings)} tracks a clip: {relay.bytes / 1e6:.2f} MB a day"
            f" of TLS, about {with_headers / 1e6:.2f} MB with TCP and IP"
        )


def drain(name: str, example: Example, count: int) -> None:
    with Centre() as centre:
        device = centre.device()
        centre.outbox.put([*example.copies(range(count)), alert("urgent", severity="critical")])
        started_s = time.monotonic()
        device.sync(PATIENCE_S)
        took_s = time.monotonic() - started_s
        parts = count * (1 + len(example.clip.windows))
        print(
            f"{name}: {count:,} clips in {took_s:.1f} s;"
            f" {count / took_s:,.0f} a second, or {parts / took_s:,.0f} counting their windows;"
            f" the alert queued last took {centre.told_s(0) - started_s:.2f} s"
        )


def alerts_behind(example: Example, backlog: int = 100_000, count: int = 200) -> None:
    with Centre() as centre:
        device = centre.device()
        delays_s = []
        queued = 0
        for index in range(count):
            missing = max(backlog - centre.outbox.backlog(), 0)
            centre.outbox.put(example.copies(range(queued, queued + missing)))
            queued += missing
            device.run_until(lambda: centre.outbox.backlog() < backlog)
            raised_s = time.monotonic()
            centre.outbox.put([alert(f"a{index}", severity="critical")])
            device.run_until(lambda index=index: len(centre.webhook.received) > index)
            delays_s.append(centre.told_s(index) - raised_s)
        median_s, p99_s = np.percentile(delays_s, [50, 99])
        print(
            f"{count} alerts behind {backlog:,} small clips reach a webhook in {median_s:.2f} s; {p99_s:.2f} s at p99"
        )


def slow_link(example: Example, count: int = 200, alert_after_s: float = 20) -> None:
    with Centre() as centre:
        relay = centre.relay(bytes_s=10_000, delay_s=2.0)
        device = centre.device(through=relay)
        centre.outbox.put(example.copies(range(count)))
        started_s = time.monotonic()
        device.run_until(lambda: time.monotonic() > started_s + alert_after_s)
        raised_s = time.monotonic()
        centre.outbox.put([alert("urgent", severity="critical")])
        device.sync(PATIENCE_S)
        print(
            f"At 10 kB/s and 4 s there and back: {count} clips in {time.monotonic() - started_s:.0f} s,"
            f" {device.uplink.resent} sent twice, {relay.connections} connection;"
            f" an alert took {centre.told_s(0) - raised_s:.1f} s"
        )


def main() -> None:
    reef, tank = (Example(result.clip, result.paths) for result in (reef_clip(), tank_clip()))
    small = Example(clip())
    for tracks in (0, 100, 300):  # The footage was chosen for its fish, and is far busier than most.
        a_day("Reef", reef.with_tracks(tracks), hours=12)
    a_day("Reef", reef, hours=12)
    a_day("Tank", tank, hours=24)
    drain("30 days of a reef", reef, CLIPS_A_MONTH)
    drain("30 days of a tank", tank, CLIPS_A_MONTH)
    drain("Small simulated clips", small, 50_000)
    alerts_behind(small)
    slow_link(reef)


if __name__ == "__main__":
    main()
