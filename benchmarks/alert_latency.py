"""From an alert being raised on a device to a webhook receiving it, with 100,000 SIMULATED clips queued ahead.

Everything is on loopback: the outbox and uplink in this process, mosquitto and the collector in their own.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from pathlib import Path
from queue import Empty, Queue

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from shoalwatch.simulation.reef import Reef
from shoalwatch_sync.broker import free_port
from shoalwatch_sync.link import BrokerSettings, Link
from shoalwatch_sync.outbox import Outbox
from shoalwatch_sync.protocol import ack_topic
from shoalwatch_sync.uplink import Uplink
from support import SHOALWATCH, Webhook, alert, analysed, frames_of

BACKLOG, ALERTS = 100_000, 200
TEN_MINUTES = timedelta(minutes=10)


def main(folder: Path, stack: ExitStack) -> None:
    reef, port, hook = Reef(), free_port(), stack.enter_context(closing(Webhook()))
    (clip,), _, _ = analysed(frames_of(lambda time_s: reef.picture(reef.fish_at(time_s)), 10))
    outbox, url = stack.enter_context(closing(Outbox(folder))), f"mqtt://127.0.0.1:{port}"
    outbox.put(
        clip.model_copy(update={"id": f"c{k}", "start": clip.start + k * TEN_MINUTES}) for k in range(BACKLOG + 20_000)
    )
    (folder / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\n")
    (folder / "collector.toml").write_text(f'[broker]\nurl = "{url}"\n[[notify]]\nurl = "{hook.url}"\n')
    broker = [shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", "broker.conf"]
    for command in (broker, [*SHOALWATCH, "collector", "--config", "collector.toml", "--db", "master.db"]):
        process = stack.enter_context(
            subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        )
        stack.callback(process.terminate)
        time.sleep(2)
    events: Queue = Queue()
    uplink = Uplink(
        "reef", outbox, stack.enter_context(closing(Link(BrokerSettings(url=url), "reef", ack_topic("reef"), events)))
    )

    def pump(count: int) -> None:
        while len(hook.received) < count:
            uplink.send()
            with suppress(Empty):
                uplink.handle(events.get(timeout=0.005))

    delays, start, serial = [], time.monotonic(), BACKLOG + 20_000
    for k in range(ALERTS + 1):
        if (short := BACKLOG - outbox.backlog()) > 0:  # Keep the queue as long as promised.
            outbox.put(
                clip.model_copy(update={"id": f"c{n}", "start": clip.start + n * TEN_MINUTES})
                for n in range(serial, serial + short)
            )
            serial += short
        raised = time.monotonic()
        outbox.put([alert(f"a{k}", severity="critical")])
        pump(k + 1)
        delays.append(hook.received[k]["at"] - raised)
    drained = (serial - outbox.backlog()) / (time.monotonic() - start)
    middle, worst = np.percentile(delays[1:], [50, 99])  # The first includes connecting.
    print(f"Simulated: {ALERTS} alerts behind {BACKLOG:,} records: median {middle:.3f} s, p99 {worst:.3f} s")
    print(f"The backlog drained at {drained:.0f} clips a second")


if __name__ == "__main__":
    with ExitStack() as resources:
        main(Path(resources.enter_context(tempfile.TemporaryDirectory())), resources)
