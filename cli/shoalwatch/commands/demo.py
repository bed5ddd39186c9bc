import logging
import os
import shutil
import sys
import tempfile
import webbrowser
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event
from typing import Annotated

from typer import Argument, Exit, Option

from shoalwatch import options
from shoalwatch.arrivals import print_arrivals
from shoalwatch.console import stop_signal

_THUMBNAILS_MB = 1000  # No thin link needs sparing here, and weeks of pictures arrive within minutes.


def demo(
    videos: Annotated[
        list[Path] | None, Argument(metavar="[VIDEO...]", help="Videos, pictures or folders; else simulated scenes.")
    ] = None,
    db: Annotated[Path, Option(metavar="FILE", help="The master database. The outbox goes in FILE.agent.")] = Path(
        "demo.db"
    ),
    until_synced: Annotated[bool, Option("--exit", help="Stop once every record is in the master.")] = False,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The explorer's port; else any that is free.")] = 0,
    profile: options.Profile = None,
    config: options.Config = None,
    start: options.Start = None,
    timezone: options.Timezone = None,
    date_order: options.DateOrder = None,
    fps: options.Fps = None,
    camera: options.Camera = None,
) -> None:
    """Run a broker, a collector, an agent and the explorer on this computer, and show the records arriving."""
    settings, site = options.chosen_settings(config, profile, timezone, fps, camera, date_order)
    print("Starting. The first run compiles a few kernels, which takes some seconds.", flush=True)

    from concurrent.futures import ThreadPoolExecutor

    from shoalwatch.demo import reef, tank
    from shoalwatch.demo.broker import embedded_broker
    from shoalwatch.demo.history.seeding import seed_history
    from shoalwatch_agent.pipeline import Pipeline
    from shoalwatch_agent.service.cameras.context import CameraWork
    from shoalwatch_agent.service.config import Camera, ServiceConfig
    from shoalwatch_agent.service.device import Device, StorageSettings
    from shoalwatch_agent.service.running import run_agent
    from shoalwatch_agent.video.start_time import parse_start
    from shoalwatch_explorer.web.context import Explorer
    from shoalwatch_explorer.web.server import serving
    from shoalwatch_sync.collector.config import CollectorConfig
    from shoalwatch_sync.collector.loop import collect
    from shoalwatch_sync.master.database import open_master
    from shoalwatch_sync.wire.link import BrokerSettings

    began, device = parse_start(start) if start else None, Device(id="demo", data_dir=Path(f"{db}.agent"))
    if not db.exists():  # An outbox that has outlived its master would replay other demos into the new one.
        shutil.rmtree(device.data_dir, ignore_errors=True)
    logging.getLogger("shoalwatch_sync.wire.link").setLevel(logging.WARNING)
    with ExitStack() as stack:
        master = open_master(str(db), write=True)
        stack.callback(master.dispose)
        if videos:
            options.chosen_footage(videos)
            work = [CameraWork(Camera(**dict(settings)), Pipeline(settings, site), videos, began)]
        else:
            print("No video was given, so this adds weeks of simulated history, and plays a simulated reef and tank.")
            print("Something will cover the reef's lens, and the tank's fish will turn lethargic.", flush=True)
            seeded = seed_history(master, datetime.now(UTC).replace(microsecond=0))
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            scenes = {"reef": (reef.film_reef, {}), "tank": (tank.film_tank, {"tank": tank.SETTINGS})}
            work = []
            for name, (film, geometry) in scenes.items():
                film(scene := folder / f"simulated-{name}.mp4")
                simulated = Camera.model_validate(
                    {
                        "id": name,
                        "profile": name,
                        "lit_hours": ("00:00", "00:00"),
                        "clip_s": 10 + 20 * bool(geometry),
                        **geometry,
                    }
                )
                work.append(
                    CameraWork(
                        simulated,
                        Pipeline(simulated, site, simulated=True),
                        [scene],
                        began or seeded - timedelta(minutes=5),
                    )
                )
        broker = BrokerSettings(url=stack.enter_context(embedded_broker()))
        stop, listening = stop_signal(), Event()
        collecting = stack.enter_context(ThreadPoolExecutor(1)).submit(
            collect, CollectorConfig(broker=broker), master, stop, print_arrivals, listening
        )
        collecting.add_done_callback(lambda _: stop.set())
        stack.callback(stop.set)
        listening.wait(10)
        if not until_synced:
            address = stack.enter_context(serving(Explorer(str(db), public=False), "127.0.0.1", port))
            print(f"The explorer is at {address}. Ctrl-C stops the demo.", flush=True)
            if sys.stdout.isatty() and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
                webbrowser.open(address)
        storage = StorageSettings(thumbnails_mb_a_day=_THUMBNAILS_MB)
        failures = run_agent(
            ServiceConfig(device=device, uplink=broker, site=site, storage=storage), work, stop, until_synced
        )
        interrupted = stop.is_set()
    collecting.result()
    print(f"See it again with: shoalwatch explorer --db {db}")
    raise Exit(failures > 0 or (until_synced and interrupted))
