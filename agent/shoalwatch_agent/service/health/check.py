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

from shoalwatch_agent.service.clock import NOTABLE_ERROR_S
from shoalwatch_agent.service.config import AgentConfig, SourcedCamera
from shoalwatch_agent.service.health.access import (
    as_the_service,
    nearest_existing,
    watched_paths,
    why_unreadable,
    why_unwritable,
)
from shoalwatch_agent.service.health.preview import preview
from shoalwatch_agent.service.health.status import Status, read_status
from shoalwatch_agent.service.storage.evidence import FOLDER, reserve_bytes
from shoalwatch_agent.service.storage.evidence_files import VIDEO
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


class _Contact(NamedTuple):
    clock_error_s: float | None = None
    """How far the clock is ahead of the collector's, if that answered."""
    complaint: str = ""
    """What is wrong with the link to the broker, if anything is."""


def check_device(config_file: Path, config: AgentConfig, out: Path) -> Iterator[Finding]:
    status = read_status(config.device.data_dir)
    running = status if status and status.is_current else None
    for camera in config.cameras:
        yield _camera(camera, config, running, out)
    yield from _access(config_file, config, running)
    yield _space(config)
    yield from _update_keys(config)
    yield _certificate(config)
    yield from _round_trip(config, running)


def _camera(camera: SourcedCamera, config: AgentConfig, running: Status | None, out: Path) -> Finding:
    subject = f"camera {camera.id}"
    if isinstance(camera.source, Path) and _is_missing(camera.source):
        fix = "Correct this camera's source, or mount the disk that holds it"
        return Finding(subject, f"there is nothing at {camera.source}", fix)
    try:
        return Finding(subject, "\n".join(preview(camera, config.site, out)))
    except BundleError as error:
        return Finding(f"models of {camera.id}", str(error), "Copy the bundle again, or remove the model setting")
    except StreamError as error:
        if running:  # A USB camera serves one program at a time, and so do some others.
            for beat in running.heartbeat.cameras:
                if beat.id == camera.id and beat.state == "analysing":
                    return Finding(subject, "\n".join(_through_the_agent(camera, config, beat, running, out)))
        return Finding(subject, str(error), _CAMERA_FIXES.get(error.cause, "Check its power, its cable and source"))
    except (InputError, OSError) as error:
        return Finding(subject, str(error), "Check this camera's settings")


def _is_missing(path: Path) -> bool:
    """One that this user may not look for is not."""
    with suppress(PermissionError):
        return not path.exists()
    return False


def _through_the_agent(
    camera: SourcedCamera, config: AgentConfig, beat: CameraBeat, running: Status, out: Path
) -> Iterator[str]:
    yield f"the running agent has it, and is {running.doing[camera.id]} at {beat.fps:g} fps"
    saved = sorted((config.device.data_dir / FOLDER).glob(f"*_{beat.deployment[:8]}*"), reverse=True)
    videos = [path for path in saved if path.suffix in VIDEO]
    for video in videos[:2]:  # The newest may have only just begun.
        with suppress(InputError, StopIteration, RuntimeError):
            yield from list(preview(camera.model_copy(update={"source": video}), config.site, out))
            return


def _access(config_file: Path, config: AgentConfig, running: Status | None) -> list[Finding]:
    """As the service finds it. Under sudo, this command itself can read and write everything."""
    again = f"Run the installer again, which grants it: sudo systemd/install.sh agent {config_file.resolve().parent}"
    present = [path for path in watched_paths(config) if not _is_missing(path)]  # `_camera` tells of the rest.
    problems = []
    with as_the_service(config_file) as user:
        for path in present:
            why = why_unreadable(path)
            if why:
                problems.append(f"{user} cannot read {why}")
        why = why_unwritable(config.device.data_dir)
        if why:
            problems.append(f"{user} cannot write to {why}")
    if running:
        for beat in running.heartbeat.cameras:
            if beat.state == "down":
                problems.append(f"to the running agent, camera {beat.id} is down: {running.doing[beat.id]}")
    findings = [Finding("service", problem, again) for problem in problems]
    if not running and config_file.resolve() == _INSTALLED and _UNIT.exists():
        fix = f"Read `journalctl -u shoalwatch-agent`. If it names a path: {again}"
        findings.append(Finding("service", "it is installed, but not running", fix))
    if findings or len(present) < len(watched_paths(config)):
        return findings
    return [Finding("service", f"{user} can read its footage and write its data")]


def _space(config: AgentConfig) -> Finding:
    folder = config.device.data_dir
    usage = shutil.disk_usage(nearest_existing(folder))
    is_short = usage.free < reserve_bytes(config.storage, usage.total) / 2
    return Finding("disk", f"{usage.free / 1e9:.1f} GB free in {folder}", "Free some space" if is_short else None)


def _install_again(config: AgentConfig) -> str:
    return f"Install the folder that `shoalwatch fleet add-device {config.device.id}` makes"


def _update_keys(config: AgentConfig) -> Iterator[Finding]:
    if config.updates.key:
        try:
            UpdateKeys.read(config.updates.key)
        except InputError as error:
            yield Finding("updates", str(error), _install_again(config))


def _certificate(config: AgentConfig) -> Finding:
    device = config.device.id
    certificate = config.uplink.certificate
    if not certificate:
        return Finding("certificate", "none is set")
    days = days_left(certificate)
    if days is None:
        return Finding("certificate", f"{certificate} cannot be read", _install_again(config))
    name = common_name(certificate)
    if name != device:
        fix = f"Set device.id to {name}, or: {_install_again(config)}"
        return Finding("certificate", f"it is for {name}, not {device}", fix)
    found = f"valid for {days} days" if days >= 0 else "it has expired"
    renew = f"Run `shoalwatch fleet renew {device}` at the centre"
    return Finding("certificate", found, renew if days < WARNING_DAYS else None)


def _round_trip(config: AgentConfig, running: Status | None) -> Iterator[Finding]:
    """A running agent is asked in place of the broker, which would throw it off for a second client of its name."""
    try:
        contact = _contact_of(running) if running else _probe(config)
    except InputError as error:
        contact = _Contact(complaint=str(error))
    if contact.clock_error_s is not None:
        yield Finding("collector", f"answers through {config.uplink.url}")
        ntp = "Turn on NTP: timedatectl set-ntp true" if abs(contact.clock_error_s) > NOTABLE_ERROR_S else None
        yield Finding("clock", f"{round(contact.clock_error_s):+d} s from the collector's", ntp)
    elif contact.complaint:
        fix = "Check uplink.url, the network, and that mosquitto was restarted since this device was added"
        yield Finding("broker", contact.complaint, fix)
    else:
        fix = "Start the collector, and install the broker's folder again if this device is new"
        yield Finding("collector", "the broker is there, but the collector does not answer", fix)


def _contact_of(running: Status) -> _Contact:
    if running.uplink != "connected":
        return _Contact(complaint=running.uplink)
    if running.answered_s_ago is not None and running.answered_s_ago < 2 * running.heartbeat.interval_s:
        return _Contact(clock_error_s=running.heartbeat.clock_error_s)
    return _Contact()


def _probe(config: AgentConfig) -> _Contact:
    """Send an empty batch each second, which the collector answers without storing anything."""
    device = config.device.id
    name = secrets.token_hex(4)
    payload, _ = pack_batch(Batch(epoch=None, batch=name))
    deadline_s = time.monotonic() + _ANSWER_S
    events: Queue[Message | Subscribed] = Queue()
    with closing(Link(config.uplink, device, down_topic(device, "ack"), events)) as link:
        while time.monotonic() < deadline_s and not link.complaint:
            link.publish(up_topic(device, "alerts"), payload)
            with suppress(Empty, ValidationError):
                event = events.get(timeout=1)
                if isinstance(event, Message):
                    ack = Ack.model_validate_json(event.payload)
                    if ack.batch == name:
                        return _Contact(clock_error_s=time.time() - ack.now_s)
        if link.ready:
            return _Contact()
        return _Contact(complaint=link.complaint or "it does not answer")
