"""The configuration files of a fleet's members.

They are made from the commented examples, by changing single settings, so that each keeps its explanations.
"""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from shoalwatch_sync.fleet.register import Register
from shoalwatch_sync.wire.link import is_loopback
from shoalwatch_sync.wire.protocol import down_topic, up_topic

_BROKER_FILE_OPTIONS = ("cafile", "certfile", "keyfile", "crlfile", "acl_file")


def agent_configuration(example: str, register: Register, device: str) -> str:
    text = _with_setting(example, table="device", key="id", value=device)
    return _with_setting(text, table="uplink", key="url", value=register.broker_url)


def collector_configuration(example: str, register: Register) -> str:
    return _with_setting(example, table="broker", key="url", value=register.broker_url)


def sharing_as(configuration: str, share_as: str) -> str:
    """A collector's configuration with this `share_as`, in place of any that it had or gave as an example."""
    others = re.sub(r"^(# )?share_as *=.*\n", "", configuration, flags=re.MULTILINE)
    return f'share_as = "{share_as}"\n{others}'


def broker_configuration(example: str, register: Register, folder: Path) -> str:
    """Mosquitto's, with its keys and its access rules in `folder`."""
    lines = []
    for line in example.splitlines():
        option, _, value = line.partition(" ")
        if option == "listener":
            lines.append(_listener(register))
        elif option in _BROKER_FILE_OPTIONS:
            lines.append(f"{option} {folder / PurePosixPath(value).name}")
        else:
            lines.append(line)
    return _as_text(lines)


def access_rules(collectors: Iterable[str], devices: Iterable[str]) -> str:
    """Mosquitto's. A collector hears and answers every device, and a device has only its own topics."""
    lines = ["# Written by `shoalwatch fleet`. Whoever is not listed can neither read nor write."]
    for name in collectors:
        lines += ["", f"user {name}", f"topic read {up_topic('+', '+')}", f"topic write {down_topic('+')}"]
    for name in devices:
        lines += ["", f"user {name}", f"topic write {up_topic(name, '+')}", f"topic read {down_topic(name)}"]
    return _as_text(lines)


def _listener(register: Register) -> str:
    """A broker that devices reach on loopback need listen nowhere else."""
    if all(is_loopback(host) for host in register.hosts):
        return f"listener {register.port} {register.hosts[0]}"
    return f"listener {register.port}"


def _with_setting(toml: str, *, table: str, key: str, value: str) -> str:
    """Change one quoted value, leaving the comment beside it. `value` must need no escapes."""
    lines = toml.splitlines()
    is_in_table = False
    for index, line in enumerate(lines):
        if line.startswith("["):
            is_in_table = line.startswith(f"[{table}]")
        elif is_in_table and line.startswith(f'{key} = "'):
            before, _, after = line.split('"', maxsplit=2)
            lines[index] = f'{before}"{value}"{after}'
            return _as_text(lines)
    raise LookupError(f"the example configuration has no {key} in [{table}]")


def _as_text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
