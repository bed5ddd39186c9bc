"""A whole site on one computer: a broker, a collector, an agent and the explorer."""

import logging
import os
import shutil
import sys
import tempfile
import webbrowser
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event

from sqlalchemy import Engine

from shoalwatch.arrivals import print_arrivals
from shoalwatch.console import stop_signal
from shoalwatch.demo import reef, tank
from shoalwatch.demo.broker import embedded_broker
from shoalwatch.demo.history.seeding import seed_history
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.service.cameras.context import CameraWork
from shoalwatch_agent.service.config import Camera, ServiceConfig
from shoalwatch_agent.service.device import Device, StorageSettings
from shoalwatch_agent.service.running import run_agent
from shoalwatch_agent.settings import CameraSettings, Site
from shoalwatch_explorer.web.context import Explorer
from shoalwatch_explorer.web.server import serving
from shoalwatch_sync.collector.config import CollectorConfig
from shoalwatch_sync.collector.loop import collect
from shoalwatch_sync.master.database import open_master
from shoalwatch_sync.wire.link import BrokerSettings

_THUMBNAILS_MB_A_DAY = 1000  # No thin link needs sparing here, and weeks of pictures arrive within minutes.
_COLLECTOR_START_S = 10
_ALWAYS_LIT = ("00:00", "00:00")
_SCENES_BEGIN_BEFORE = timedelta(minutes=5)


@dataclass(kw_only=True)
class Demo:
    db: Path
    videos: list[Path]
    """With none, it plays simulated scenes."""
    camera: CameraSettings
    site: Site
    start: datetime | None
    port: int
    until_synced: bool
    """It then serves no explorer, and stops once every record is in the master."""

    def run(self) -> bool:
        """Gives whether all went well."""
        device = Device(id="demo", data_dir=Path(f"{self.db}.agent"))
        if not self.db.exists():  # An outbox that has outlived its master would replay other demos into the new one.
            shutil.rmtree(device.data_dir, ignore_errors=True)
        logging.getLogger("shoalwatch_sync.wire.link").setLevel(logging.WARNING)
        with ExitStack() as stack:
            master = open_master(str(self.db), write=True)
            stack.callback(master.dispose)
            if self.videos:
                cameras = [self._camera_of_the_videos()]
            else:
                cameras = self._simulated_cameras(master, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            broker = BrokerSettings(url=stack.enter_context(embedded_broker()))
            stop = stop_signal()
            stack.enter_context(_collecting(broker, master, stop))
            if not self.until_synced:
                explorer = Explorer(str(self.db), public=False)
                _show(stack.enter_context(serving(explorer, "127.0.0.1", self.port)))
            storage = StorageSettings(thumbnails_mb_a_day=_THUMBNAILS_MB_A_DAY)
            config = ServiceConfig(device=device, uplink=broker, site=self.site, storage=storage)
            failures = run_agent(config, cameras, stop, self.until_synced)
            was_cut_short = self.until_synced and stop.is_set()
        return not failures and not was_cut_short

    def _camera_of_the_videos(self) -> CameraWork:
        return CameraWork(Camera(**dict(self.camera)), Pipeline(self.camera, self.site), self.videos, self.start)

    def _simulated_cameras(self, master: Engine, folder: Path) -> list[CameraWork]:
        print("No video was given, so this adds weeks of simulated history, and plays a simulated reef and tank.")
        print("Something will cover the reef's lens, and the tank's fish will turn lethargic.", flush=True)
        history_ends = seed_history(master, datetime.now(UTC).replace(microsecond=0))
        start = self.start or history_ends - _SCENES_BEGIN_BEFORE
        on_the_reef = Camera(id="reef", profile="reef", lit_hours=_ALWAYS_LIT, clip_s=10)
        on_the_tank = Camera(id="tank", profile="tank", lit_hours=_ALWAYS_LIT, clip_s=30, tank=tank.SETTINGS)
        cameras = []
        for camera, film in ((on_the_reef, reef.film_reef), (on_the_tank, tank.film_tank)):
            video = folder / f"simulated-{camera.id}.mp4"
            film(video)
            cameras.append(CameraWork(camera, Pipeline(camera, self.site, simulated=True), [video], start))
        return cameras


@contextmanager
def _collecting(broker: BrokerSettings, master: Engine, stop: Event) -> Iterator[None]:
    """A collector in a thread. If it fails, it sets `stop`, and its error is raised on leaving."""
    listening = Event()
    with ThreadPoolExecutor(max_workers=1) as pool:
        collector = pool.submit(collect, CollectorConfig(broker=broker), master, stop, print_arrivals, listening)
        collector.add_done_callback(lambda _: stop.set())
        try:
            listening.wait(_COLLECTOR_START_S)
            yield
        finally:
            stop.set()
    collector.result()


def _show(address: str) -> None:
    print(f"The explorer is at {address}. Ctrl-C stops the demo.", flush=True)
    if _is_at_a_desktop():
        webbrowser.open(address)


def _is_at_a_desktop() -> bool:
    """Not when a script or a test reads the output, nor on a Linux console, where a text browser would take over."""
    if not sys.stdout.isatty():
        return False
    return sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
