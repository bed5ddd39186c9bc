"""`shoalwatch agent check`: everything that must work before the installer leaves, each with its fix."""

import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, Queue
from typing import NamedTuple

from pydantic import ValidationError

from shoalwatch_agent.service.config import AgentConfig, SourcedCamera
from shoalwatch_agent.service.health.access import as_the_service, watched_paths, why_unreadable, why_unwritable
from shoalwatch_agent.service.health.preview import preview
from shoalwatch_agent.service.health.status import Status, read_status
from shoalwatch_agent.service.storage.evidence import FOLDER, VIDEO
from shoalwatch_agent.video.stream import StreamError
from shoalwatch_models.bundle import BundleError
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.fleet.expiry import WARNING_DAYS, common_name, days_left
from shoalwatch_sync.fleet.sealing import UpdateKeys
from shoalwatch_sync.wire.heartbeat import CameraBeat
from shoalwatch_sync.wire.link import Link, Message, Subscribed
from shoalwatch_sync.wire.protocol import Ack, Batch, down_topic, pack_batch, up_topic

_ANSWER_S = 15.0
_INSTALLED = Path("/etc/shoalwatch/agent/agent.toml")
_UNIT = Path("/etc/systemd/system/shoalwatch-agent.service")
_CAMERA_FIXES = {
    "refused": "Correct them in source. In a password, write @ as %40, / as %2F, ? as %3F and # as %23",
    "unusable": "Set the camera to H.264, H.265 or MJPEG",
}


class Finding(NamedTuple):
    subject: str
    found: str
    fix: str | None = None
    """Given only if something is wrong."""


def check_device(config_file: Path, config: AgentConfig, out: Path) -> Iterator[Finding]:
    status = read_status(config.device.data_dir)
    running = status if status and status.is_current else None
    for camera in config.cameras:
        yield _camera(camera, config, running, out)
    yield from _access(config_file, config, running)
    yield _space(config)
    yield from _certificates(config)
    yield from _round_trip(config, running)


def _camera(camera: SourcedCamera, config: AgentConfig, running: Status | None, out: Path) -> Finding:
    subject = f"camera {camera.id}"
    try:
        return Finding(subject, "\n".join(preview(camera, config.site, out)))
    except BundleError as error:
        return Finding(f"models of {camera.id}", str(error), "Copy the bundle again, or remove the model setting")
    except StreamError as error:
        beats = running.heartbeat.cameras if running else []
        beat = next((beat for beat in beats if beat.id == camera.id and beat.state == "analysing"), None)
        if beat and running:  # A USB camera serves one program at a time, and so do some others.
            return Finding(subject, "\n".join(_through_the_agent(camera, config, beat, running, out)))
        return Finding(subject, str(error), _CAMERA_FIXES.get(error.cause, "Check its power, its cable and source"))
    except (InputError, OSError) as error:
        return Finding(subject, str(error), "Check this camera's settings")


def _through_the_agent(
    camera: SourcedCamera, config: AgentConfig, beat: CameraBeat, running: Status, out: Path
) -> Iterator[str]:
    yield f"the running agent has it, and is {running.doing[camera.id]} at {beat.fps:g} fps"
    saved = sorted((config.device.data_dir / FOLDER).glob(f"*_{beat.deployment[:8]}*"), reverse=True)
    for video in [path for path in saved if path.suffix in VIDEO][:2]:  # The newest may have only just begun.
        with suppress(InputError, StopIteration, RuntimeError):
            yield from list(preview(camera.model_copy(update={"source": video}), config.site, out))
            return


def _access(config_file: Path, config: AgentConfig, running: Status | None) -> list[Finding]:
    """As the service finds it. Under sudo, this command itself can read and write everything."""
    again = f"Run the installer again, which grants it: sudo systemd/install.sh agent {config_file.resolve().parent}"
    with as_the_service(config_file) as user:
        problems = [f"{user} cannot read {why}" for path in watched_paths(config) if (why := why_unreadable(path))]
        if why := why_unwritable(config.device.data_dir):
            problems.append(f"{user} cannot write to {why}")
    for beat in running.heartbeat.cameras if running else ():
        if running and beat.state == "down":
            problems.append(f"to the running agent, camera {beat.id} is down: {running.doing[beat.id]}")
    findings = [Finding("service", problem, again) for problem in problems]
    if not running and config_file.resolve() == _INSTALLED and _UNIT.exists():
        fix = f"Read `journalctl -u shoalwatch-agent`. If it names a path: {again}"
        findings.append(Finding("service", "it is installed, but not running", fix))
    return findings or [Finding("service", f"{user} can read its footage and write its data")]


def _space(config: AgentConfig) -> Finding:
    folder = config.device.data_dir
    usage = shutil.disk_usage(next(path for path in (folder, *folder.absolute().parents) if path.exists()))
    short = usage.free < min(config.storage.free_mb * 1e6, usage.total / 10) / 2
    return Finding("disk", f"{usage.free / 1e9:.1f} GB free in {folder}", "Free some space" if short else None)


def _certificates(config: AgentConfig) -> Iterator[Finding]:
    device, certificate = config.device.id, config.uplink.certificate
    again = f"Install the folder that `shoalwatch fleet add-device {device}` makes"
    if config.updates.key:
        try:
            UpdateKeys.read(config.updates.key)
        except InputError as error:
            yield Finding("updates", str(error), again)
    if not certificate:
        yield Finding("certificate", "none is set")
    elif (days := days_left(certificate)) is None:
        yield Finding("certificate", f"{certificate} cannot be read", again)
    elif (name := common_name(certificate)) != device:
        yield Finding("certificate", f"it is for {name}, not {device}", f"Set device.id to {name}, or: {again}")
    else:
        fix = f"Run `shoalwatch fleet renew {device}` at the centre" if days < WARNING_DAYS else None
        yield Finding("certificate", f"valid for {days} days" if days >= 0 else "it has expired", fix)


def _round_trip(config: AgentConfig, status: Status | None) -> Iterator[Finding]:
    """A running agent is asked in place of the broker, which would throw it off for a second client of its name."""
    error_s, why = None, ""
    if status:
        answered = status.answered_s_ago is not None and status.answered_s_ago < 2 * status.heartbeat.interval_s
        why = "" if status.uplink == "connected" else status.uplink
        error_s = status.heartbeat.clock_error_s if answered and not why else None
    else:
        try:
            error_s, why = _probe(config)
        except InputError as error:
            why = str(error)
    if error_s is None and why:
        yield Finding(
            "broker", why, "Check uplink.url, the network, and that mosquitto was restarted since this device was added"
        )
    elif error_s is None:
        fix = "Start the collector, and install the broker's folder again if this device is new"
        yield Finding("collector", "the broker is there, but the collector does not answer", fix)
    else:
        yield Finding("collector", f"answers through {config.uplink.url}")
        ntp = "Turn on NTP: timedatectl set-ntp true" if abs(error_s) > 60 else None
        yield Finding("clock", f"{round(error_s):+d} s from the collector's", ntp)


def _probe(config: AgentConfig) -> tuple[float | None, str]:
    """How far the clock is ahead of the collector's if that answered, and else what is wrong with the link."""
    device, name, deadline_s = config.device.id, secrets.token_hex(4), time.monotonic() + _ANSWER_S
    events: Queue[Message | Subscribed] = Queue()
    with closing(Link(config.uplink, device, down_topic(device, "ack"), events)) as link:
        while time.monotonic() < deadline_s and not link.complaint:
            link.publish(up_topic(device, "alerts"), pack_batch(Batch(epoch=None, batch=name))[0])
            with suppress(Empty, ValidationError):
                event = events.get(timeout=1)
                if isinstance(event, Message) and (ack := Ack.model_validate_json(event.payload)).batch == name:
                    return time.time() - ack.now_s, ""
        return None, "" if link.ready else link.complaint or "it does not answer"
