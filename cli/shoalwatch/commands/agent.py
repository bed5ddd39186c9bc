"""`shoalwatch agent`: running, checking and asking after the service on a camera's computer."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer

from shoalwatch import options
from shoalwatch.console import ago, stop_signal

if TYPE_CHECKING:
    from shoalwatch_agent.service.health.status import Status

app = Typer(name="agent", help="The service on a camera's computer.")

Config = Annotated[Path, Option(metavar="FILE", help="The device's configuration.")]
_INSTALLED = Path("/etc/shoalwatch/agent/agent.toml")


@app.command()
def run(
    config: Config = _INSTALLED,
    once: Annotated[bool, Option("--exit", help="Stop once all is analysed and acknowledged.")] = False,
) -> None:
    """Analyse each camera, keep the records in the outbox, and send them to the collector."""
    from shoalwatch_agent.service.running import serve

    stop = stop_signal()
    failures = serve(config, stop, once)
    if once and (failures > 0 or stop.is_set()):
        raise Exit(1)


@app.command()
def check(
    config: Config = _INSTALLED,
    out: Annotated[Path, Option(metavar="DIR", help="Where each camera's picture goes.")] = Path(),
) -> None:
    """Try the cameras, models, disk, certificate, collector and clock, and say how to fix what fails."""
    from shoalwatch_agent.service.health.check import check_device
    from shoalwatch_agent.service.updates.store import UpdateStore

    logging.getLogger("shoalwatch_sync.wire.link").disabled = True  # What goes wrong with the link is a finding.
    failed = False
    for finding in check_device(config, UpdateStore(config).config(), out):
        verdict = "ok  "
        text = f"{finding.subject}: {finding.found}"
        if finding.fix:
            failed = True
            verdict = "FAIL"
            text += f"\nFix: {finding.fix}"
        print(verdict, text.replace("\n", "\n     "), flush=True)
    if failed:
        raise Exit(1)


@app.command()
def paths(config: Config = _INSTALLED) -> None:
    """List the folder that the agent writes and the files and folders that it reads, which the installer grants."""
    from shoalwatch_agent.service.health.access import watched_paths
    from shoalwatch_agent.service.updates.store import UpdateStore

    settings = UpdateStore(config).config()
    print("write", settings.device.data_dir.resolve())
    for path in watched_paths(settings):
        print("read", path)


@app.command()
def status(config: Config = _INSTALLED, as_json: options.Json = False) -> None:
    """Say what the agent is doing now. The exit status is 1 if it is not running."""
    from shoalwatch_agent.service.device import OnlyDevice
    from shoalwatch_agent.service.health.status import read_status
    from shoalwatch_sync.support.config import read_config

    device = read_config(config, OnlyDevice).device
    now = read_status(device.data_dir)
    if not now or not now.is_current:
        backlog = f" {now.heartbeat.backlog} records were waiting when it last ran." if now else ""
        print('{"running": false}' if as_json else f"{device.id}: the agent is not running.{backlog}")
        raise Exit(1)
    if as_json:
        print(now.model_dump_json(indent=1))
    else:
        _print_status(device.id, now)


def _print_status(device: str, now: "Status") -> None:
    beat = now.heartbeat
    answered = "never" if now.answered_s_ago is None else f"{ago(now.answered_s_ago)} ago"
    print(f"{device}: running for {ago(beat.running_s)}, version {beat.software}, {beat.memory_mb} MB of memory")
    for camera in beat.cameras:
        view = f", view {camera.view}" if camera.view else ""
        print(f"Camera {camera.id}: {now.doing[camera.id]}; {camera.fps:g} fps, {camera.dropped} frames dropped{view}")
    print(f"Uplink: {now.uplink}; the collector last answered {answered}; {beat.backlog} records waiting")
    print(f"Disk: {beat.disk_free_mb / 1000:.1f} GB free. Clock: {beat.clock}")
    for slot, version in beat.in_use.items():
        print(f"From the centre: {slot} version {version}")
    if now.update:
        print(f"Update: {now.update}")
    for alert in now.alerts:
        print(f"Alert: {alert}")
