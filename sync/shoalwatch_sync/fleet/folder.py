"""The fleet's folder: its secrets, and the folders to install on the broker, the collector and each device."""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from cryptography import x509
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.fleet.authority import Authority, as_pem, new_key
from shoalwatch_sync.fleet.sealing import UpdateKeys, public_half, sealed
from shoalwatch_sync.fleet.standing import STANDINGS, STANDINGS_FILE, Standing
from shoalwatch_sync.records import NAME_PATTERN
from shoalwatch_sync.support.config import nearest
from shoalwatch_sync.support.replacing import replacing
from shoalwatch_sync.support.saved_text import read_text
from shoalwatch_sync.wire.link import is_loopback
from shoalwatch_sync.wire.orders import Order, Slot
from shoalwatch_sync.wire.protocol import COLLECTOR, down_topic, up_topic

_CENTRE_DAYS = 10 * 365
_REGISTER = "fleet.json"


class _Member(BaseModel):
    secret: str
    certificates: list[str]


class _Register(BaseModel):
    hosts: list[str]
    port: int
    signing_key: str
    authority_key: str
    authority: str
    version: int = 0
    devices: dict[str, _Member] = {}
    collectors: dict[str, _Member] = {}
    """Beyond the first."""
    revoked: list[int] = []
    standings: dict[str, Standing] = {}
    """Of each name that has been revoked."""


class Fleet:
    """Changes last only if the `with` block around them ends well."""

    def __init__(self, folder: Path, register: _Register) -> None:
        self.folder, self._register = folder, register
        self._authority = Authority.load(register.authority_key.encode(), register.authority.encode())

    @classmethod
    def create(cls, folder: Path, hosts: Sequence[str], port: int, examples: Path) -> Self:
        for host in hosts:
            if not re.fullmatch(r"[A-Za-z0-9.-]{1,253}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:]*", host):
                raise InputError(f"--host {host!r} should be a name or an address, such as central.example.org")
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty; a new fleet there would lock the old one's devices out")
        authority = Authority.create(f"Shoalwatch {secrets.token_hex(4)}")
        register = _Register(
            hosts=list(hosts),
            port=port,
            signing_key=secrets.token_hex(32),
            authority_key=as_pem(authority.key).decode(),
            authority=as_pem(authority.certificate).decode(),
        )
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        fleet = cls(folder, register)
        fleet.renew_centre()
        # A broker that devices reach on loopback need listen nowhere else.
        listener = f"listener {port} {hosts[0] if all(map(is_loopback, hosts)) else ''}".strip()
        changes = {"listener 8883": listener, "/etc/mosquitto/shoalwatch": str(folder.resolve() / "broker")}
        fleet._fill(examples / "mosquitto.conf", folder / "broker", changes)
        fleet._fill(examples / "collector.toml", folder / COLLECTOR, {})
        fleet._save()
        return fleet

    @classmethod
    @contextmanager
    def opened(cls, folder: Path) -> Iterator[Self]:
        if not (folder / _REGISTER).is_file():
            raise InputError(
                f"{folder} is not a fleet's folder; give --fleet, or make one with `shoalwatch fleet init`"
            )
        with FileLock(folder / ".lock"):
            try:
                fleet = cls(folder, _Register.model_validate_json((folder / _REGISTER).read_bytes()))
            except (ValidationError, ValueError):
                raise InputError(f"{folder / _REGISTER} is damaged; put back your copy of it") from None
            yield fleet
            fleet._save()

    @property
    def devices(self) -> list[str]:
        return sorted(self._register.devices)

    def check_name(self, name: str) -> None:
        if not re.fullmatch(NAME_PATTERN, name):
            raise InputError(f"{name!r} should be up to 64 letters, digits, dots, dashes or underscores")
        if name.casefold() in map(str.casefold, (COLLECTOR, "broker", *self.devices, *self._register.collectors)):
            raise InputError(f"the name {name} is taken; to replace a device, revoke it first")

    def add_device(self, name: str, examples: Path, days: int) -> Path:
        self.check_name(name)
        out = self.folder / "devices" / name
        member = _Member(secret=secrets.token_hex(32), certificates=[self._equip(out, "device", name, days)])
        self._register.devices[name] = member
        if name in self._register.standings:
            self._set_standing(name, revoked=False)
        keys = UpdateKeys(signer=public_half(self._register.signing_key), secret=member.secret)
        _write(out / "updates.key", keys.model_dump_json().encode())
        if not (out / "agent.toml").exists():  # A replacement keeps its predecessor's settings.
            self._fill(examples / "agent.toml", out, {"reef-north": name})
        return out

    def add_collector(self, share_as: str) -> Path:
        """Its settings start as the first collector's, since all must notify the same targets."""
        self.check_name(name := f"{COLLECTOR}-{share_as}")
        self._register.collectors[name] = _Member(secret="", certificates=[])
        self._equip_collector(name, _CENTRE_DAYS)
        settings = read_text(self.folder / COLLECTOR / "collector.toml")
        settings = re.sub(r"(?m)^(# )?share_as *=.*\n", "", settings)
        _write(self.folder / name / "collector.toml", f'share_as = "{share_as}"\n{settings}'.encode())
        return self.folder / name

    def revoke(self, name: str) -> None:
        certificates = (self._register.collectors.pop(name, None) or self.check_member(name)).certificates
        self._register.revoked += [x509.load_pem_x509_certificate(pem.encode()).serial_number for pem in certificates]
        if self._register.devices.pop(name, None):
            self._set_standing(name, revoked=True)
        for file in ("device.key", "device.pem", "updates.key"):
            (self.folder / "devices" / name / file).unlink(missing_ok=True)

    def _set_standing(self, name: str, revoked: bool) -> None:
        last = max((standing.number for standing in self._register.standings.values()), default=0)
        self._register.standings[name] = Standing(number=last + 1, revoked=revoked)

    def renew(self, name: str, days: int) -> bytes:
        """For the key that the device already has."""
        member = self.check_member(name)
        key = x509.load_pem_x509_certificate(member.certificates[-1].encode()).public_key()
        member.certificates.append((pem := as_pem(self._authority.issue(name, key, days))).decode())
        _write(self.folder / "devices" / name / "device.pem", pem)
        return pem

    def renew_centre(self, days: int = _CENTRE_DAYS) -> None:
        self._equip(self.folder / "broker", "broker", "broker", days, self._register.hosts)
        self._equip(self.folder / COLLECTOR, COLLECTOR, COLLECTOR, days)
        for name in self._register.collectors:
            self._equip_collector(name, days)

    def _equip_collector(self, name: str, days: int) -> None:
        self._register.collectors[name].certificates.append(self._equip(self.folder / name, COLLECTOR, name, days))

    def sign(self, name: str, slot: Slot, content: bytes, above: int = 0) -> tuple[int, Order, bytes]:
        """Gives a version above any before, and `above`, which covers a folder that was put back from a copy."""
        register, secret = self._register, self.check_member(name).secret
        register.version = max(register.version, above) + 1
        return register.version, *sealed(register.signing_key, secret, name, slot, register.version, content)

    def check_member(self, name: str) -> _Member:
        if name not in self._register.devices:
            hint = f"; the nearest is {nearest(name, self.devices)}" if self.devices else ""
            raise InputError(f"this fleet has no device called {name!r}{hint}")
        return self._register.devices[name]

    def _equip(self, out: Path, stem: str, name: str, days: int, hosts: Sequence[str] = ()) -> str:
        key = new_key()
        _write(out / f"{stem}.key", as_pem(key))
        _write(out / f"{stem}.pem", pem := as_pem(self._authority.issue(name, key.public_key(), days, hosts)))
        _write(out / "ca.pem", self._register.authority.encode())
        return pem.decode()

    def _fill(self, example: Path, out: Path, changes: dict[str, str]) -> None:
        host, port = self._register.hosts[0], self._register.port
        url = f"mqtts://{f'[{host}]' if ':' in host else host}:{port}"
        text = example.read_text("utf-8").replace("mqtts://central.example.org", url)
        for old, new in changes.items():
            text = text.replace(old, new)
        _write(out / example.name, text.encode())

    def _save(self) -> None:
        _write(self.folder / _REGISTER, self._register.model_dump_json(indent=1).encode())
        rules = ["# Written by `shoalwatch fleet`. Whoever is not listed can neither read nor write."]
        for name in (COLLECTOR, *self._register.collectors):
            rules += ["", f"user {name}", f"topic read {up_topic('+', '+')}", f"topic write {down_topic('+')}"]
        for name in self.devices:
            rules += ["", f"user {name}", f"topic write {up_topic(name, '+')}", f"topic read {down_topic(name)}"]
        _write(self.folder / "broker/mosquitto.acl", "\n".join([*rules, ""]).encode())
        for name in ("broker", COLLECTOR, *self._register.collectors):
            _write(self.folder / name / STANDINGS_FILE, STANDINGS.dump_json(self._register.standings, indent=1))
        _write(self.folder / "broker/revoked.pem", as_pem(self._authority.revocation_list(self._register.revoked)))


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.touch(0o600)
        partial.write_bytes(content)
