"""What `fleet status` prints."""

import json
from datetime import datetime
from typing import Any, NamedTuple

from shoalwatch.console import ago, print_table

_HEARTBEAT_COLUMNS = ("Cameras", "Backlog", "Free GB", "°C", "Clock", "Certificate days", "Version")
_UPDATE_COLUMNS = {
    "Device": "device",
    "Update": "slot",
    "Version": "version",
    "State": "state",
    "Version in use": "in_use",
    "Detail": "detail",
}


class DeviceState(NamedTuple):
    name: str
    heard: datetime | None
    """In UTC."""
    state: str
    heartbeat: dict[str, Any] | None


def print_as_json(devices: list[DeviceState], updates: list[dict[str, Any]]) -> None:
    listed = []
    for device in devices:
        heard = f"{device.heard.isoformat()}Z" if device.heard else None
        listed.append({"device": device.name, "state": device.state, "heard": heard} | (device.heartbeat or {}))
    print(json.dumps({"devices": listed, "updates": updates}, indent=1))


def print_devices(devices: list[DeviceState], now: datetime) -> None:
    if not devices:
        print("No device has been heard yet.")
        return
    rows = []
    for device in devices:
        heard = f"{ago((now - device.heard).total_seconds())} ago" if device.heard else None
        rows.append([device.name, device.state, heard, *_heartbeat_cells(device.heartbeat)])
    header = ["Device", "State", "Heard", *_HEARTBEAT_COLUMNS]
    print_table(header, rows, text_columns=[header.index(name) for name in ("Device", "State", "Cameras", "Clock")])


def print_updates(updates: list[dict[str, Any]]) -> None:
    if not updates:
        return
    header = list(_UPDATE_COLUMNS)
    rows = [[update[key] for key in _UPDATE_COLUMNS.values()] for update in updates]
    print_table(header, rows, text_columns=[header.index(name) for name in ("Device", "Update", "State", "Detail")])


def _heartbeat_cells(heartbeat: dict[str, Any] | None) -> list[object]:
    if not heartbeat:
        return [None] * len(_HEARTBEAT_COLUMNS)
    cameras = []
    for camera in heartbeat["cameras"]:
        doing = f"{camera['fps']:g} fps" if camera["state"] == "analysing" else camera["state"]
        cameras.append(f"{camera['id']} {doing}")
    return [
        ", ".join(cameras),
        heartbeat["backlog"],
        f"{heartbeat['disk_free_mb'] / 1000:.1f}",
        heartbeat["temperature_c"],
        heartbeat["clock"],
        heartbeat["certificate_days"],
        heartbeat["software"],
    ]
