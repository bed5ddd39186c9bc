from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from shoalwatch.console import stop_signal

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
    failures = run_agent(settings.device, settings.uplink, cameras, stop, until_synced)
    raise Exit(until_synced and (failures > 0 or stop.is_set()))
