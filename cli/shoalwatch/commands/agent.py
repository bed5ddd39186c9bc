from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from shoalwatch.console import report, stop_signal
from shoalwatch_sync.errors import InputError

app = Typer(name="agent", help="The service on a camera's computer.")


@app.command()
def run(
    config: Annotated[Path, Option(metavar="FILE", help="The device's configuration.")],
    until_synced: Annotated[bool, Option("--exit", help="Stop once all is analysed and acknowledged.")] = False,
) -> None:
    """Analyse each camera's files, keep the records in the outbox, and send them to the collector."""
    from shoalwatch_agent.service.config import AgentConfig
    from shoalwatch_sync.config import read_config

    settings = read_config(config, AgentConfig)

    from shoalwatch_agent.pipeline import Pipeline
    from shoalwatch_agent.service.agent import run_agent
    from shoalwatch_agent.service.camera import CameraWork

    cameras = [CameraWork(Pipeline(camera, settings.site), [camera.source]) for camera in settings.cameras]
    stop = stop_signal()
    failures = run_agent(settings.device, settings.uplink, cameras, stop, until_synced, settings.notify)
    raise Exit(until_synced and (failures > 0 or stop.is_set()))


@app.command()
def check(
    config: Annotated[Path, Option(metavar="FILE", help="The device's configuration.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where each camera's picture goes.")] = Path(),
) -> None:
    """Try each camera and its models, draw its view with the geometry on it, and propose a tank's outline."""
    from shoalwatch_agent.service.check import check_camera
    from shoalwatch_agent.service.config import AgentConfig
    from shoalwatch_models.bundle import BundleError
    from shoalwatch_sync.config import read_config

    settings, failed = read_config(config, AgentConfig), False
    for camera in settings.cameras:
        try:
            print(*check_camera(camera, settings.site, out), sep="\n")
        except (InputError, BundleError) as error:
            report(f"{camera.id}: {error}")
            failed = True
    raise Exit(failed)
