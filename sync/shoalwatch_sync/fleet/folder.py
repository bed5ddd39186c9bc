"""The fleet's folder: its secrets, and the folders to install on the broker, the collector and each device."""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from cryptography import x509
from filelock import FileLock
from pydantic import ValidationError

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.fleet import configurations
from shoalwatch_sync.fleet.authority import Authority, as_pem, new_key
from shoalwatch_sync.fleet.register import Member, Register
from shoalwatch_sync.fleet.sealing import UpdateKeys, public_half, sealed
from shoalwatch_sync.fleet.standing import STANDINGS, STANDINGS_FILE
from shoalwatch_sync.records import NAME_PATTERN
from shoalwatch_sync.support.config import nearest
from shoalwatch_sync.support.replacing import replacing
from shoalwatch_sync.support.saved_text import read_text
from shoalwatch_sync.wire.orders import Order, Slot
from shoalwatch_sync.wire.protocol import COLLECTOR

_CENTRE_DAYS = 10 * 365
_REGISTER = "fleet.json"
_BROKER = "broker"
_KEY_BYTES = 32
_NAME_OR_IPV4 = r"[A-Za-z0-9.-]{1,253}"
_IPV6 = r"[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:]*"


class SignedUpdate(NamedTuple):
    version: int
    order: Order
    file: bytes


class Fleet:
    """Changes last only if the `with` block around them ends well."""

    def __init__(self, folder: Path, register: Register) -> None:
        self.folder = folder
        self._register = register
        self._authority = Authority.load(register.authority_key.encode(), register.authority.encode())

    @classmethod
    def create(cls, folder: Path, hosts: Sequence[str], port: int, examples: Path) -> Self:
        """`examples` is the folder of the commented configurations."""
        for host in hosts:
            if not re.fullmatch(f"{_NAME_OR_IPV4}|{_IPV6}", host):
                raise InputError(f"--host {host!r} should be a name or an address, such as central.example.org")
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty; a new fleet there would lock the old one's devices out")
        authority = Authority.create(f"Shoalwatch {secrets.token_hex(4)}")
        register = Register(
            hosts=list(hosts),
            port=port,
            signing_key=secrets.token_hex(_KEY_BYTES),
            authority_key=as_pem(authority.key).decode(),
            authority=as_pem(authority.certificate).decode(),
        )
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        fleet = cls(folder, register)
        fleet.renew_centre()
        fleet._configure_centre(examples)
        fleet._save()
        return fleet

    @classmethod
    @contextmanager
    def opened(cls, folder: Path) -> Iterator[Self]:
        path = folder / _REGISTER
        if not path.is_file():
            raise InputError(
                f"{folder} is not a fleet's folder; give --fleet, or make one with `shoalwatch fleet init`"
            )
        with FileLock(folder / ".lock"):
            try:
                fleet = cls(folder, Register.model_validate_json(path.read_bytes()))
            except (ValidationError, ValueError):
                raise InputError(f"{path} is damaged; put back your copy of it") from None
            yield fleet
            fleet._save()

    @property
    def devices(self) -> list[str]:
        return sorted(self._register.devices)

    def check_name(self, name: str) -> None:
        """Refuse a name that a new member cannot have."""
        if not re.fullmatch(NAME_PATTERN, name):
            raise InputError(f"{name!r} should be up to 64 letters, digits, dots, dashes or underscores")
        taken = [_BROKER, *self._collectors, *self.devices]
        if any(name.casefold() == other.casefold() for other in taken):
            raise InputError(f"the name {name} is taken; to replace a device, revoke it first")

    def add_device(self, name: str, examples: Path, days: int) -> Path:
        """Gives the folder to install on it."""
        self.check_name(name)
        out = self._folder_of_device(name)
        certificate = self._equip(out, stem="device", name=name, days=days)
        member = Member(secret=secrets.token_hex(_KEY_BYTES), certificates=[certificate])
        self._register.devices[name] = member
        if name in self._register.standings:
            self._register.set_standing(name, revoked=False)
        keys = UpdateKeys(signer=public_half(self._register.signing_key), secret=member.secret)
        _write(out / "updates.key", keys.model_dump_json())
        if not (out / "agent.toml").exists():  # A replacement keeps its predecessor's settings.
            example = (examples / "agent.toml").read_text("utf-8")
            _write(out / "agent.toml", configurations.agent_configuration(example, self._register, name))
        return out

    def add_collector(self, share_as: str) -> Path:
        """Its settings start as the first collector's, since all must notify the same targets."""
        name = f"{COLLECTOR}-{share_as}"
        self.check_name(name)
        self._register.collectors[name] = Member(secret="", certificates=[])
        self._equip_further_collector(name, _CENTRE_DAYS)
        of_the_first = read_text(self.folder / COLLECTOR / "collector.toml")
        _write(self.folder / name / "collector.toml", configurations.sharing_as(of_the_first, share_as))
        return self.folder / name

    def revoke(self, name: str) -> None:
        """`name` is that of a device, or of a collector other than the first."""
        register = self._register
        if name in register.collectors:
            member = register.collectors.pop(name)
        else:
            member = self._device(name)
            del register.devices[name]
            register.set_standing(name, revoked=True)
        register.revoked += [_loaded(certificate).serial_number for certificate in member.certificates]
        for file in ("device.key", "device.pem", "updates.key"):
            (self._folder_of_device(name) / file).unlink(missing_ok=True)

    def renew(self, name: str, days: int) -> bytes:
        """Issue a new certificate for the key that the device already has, and give it."""
        member = self._device(name)
        key = _loaded(member.certificates[-1]).public_key()
        certificate = as_pem(self._authority.issue(name, key, days))
        member.certificates.append(certificate.decode())
        _write(self._folder_of_device(name) / "device.pem", certificate)
        return certificate

    def renew_centre(self, days: int = _CENTRE_DAYS) -> None:
        self._equip(self.folder / _BROKER, stem=_BROKER, name=_BROKER, days=days, hosts=self._register.hosts)
        self._equip(self.folder / COLLECTOR, stem=COLLECTOR, name=COLLECTOR, days=days)
        for name in self._register.collectors:
            self._equip_further_collector(name, days)

    def sign(self, name: str, slot: Slot, content: bytes, above: int = 0) -> SignedUpdate:
        """Its version is above any before, and also `above`, which covers a folder that was put back from a copy."""
        secret = self._device(name).secret
        version = max(self._register.version, above) + 1
        self._register.version = version
        order, file = sealed(
            content, signing_key=self._register.signing_key, secret=secret, device=name, slot=slot, version=version
        )
        return SignedUpdate(version, order, file)

    @property
    def _collectors(self) -> list[str]:
        return [COLLECTOR, *self._register.collectors]

    def _device(self, name: str) -> Member:
        if name not in self._register.devices:
            hint = f"; the nearest is {nearest(name, self.devices)}" if self.devices else ""
            raise InputError(f"this fleet has no device called {name!r}{hint}")
        return self._register.devices[name]

    def _folder_of_device(self, name: str) -> Path:
        return self.folder / "devices" / name

    def _equip_further_collector(self, name: str, days: int) -> None:
        certificate = self._equip(self.folder / name, stem=COLLECTOR, name=name, days=days)
        self._register.collectors[name].certificates.append(certificate)

    def _equip(self, out: Path, *, stem: str, name: str, days: int, hosts: Sequence[str] = ()) -> str:
        """Write a new key, its certificate and the authority's into a member's folder. Gives the certificate."""
        key = new_key()
        certificate = as_pem(self._authority.issue(name, key.public_key(), days, hosts))
        _write(out / f"{stem}.key", as_pem(key))
        _write(out / f"{stem}.pem", certificate)
        _write(out / "ca.pem", self._register.authority)
        return certificate.decode()

    def _configure_centre(self, examples: Path) -> None:
        broker = self.folder.resolve() / _BROKER
        example = (examples / "mosquitto.conf").read_text("utf-8")
        _write(broker / "mosquitto.conf", configurations.broker_configuration(example, self._register, broker))
        example = (examples / "collector.toml").read_text("utf-8")
        _write(
            self.folder / COLLECTOR / "collector.toml", configurations.collector_configuration(example, self._register)
        )

    def _save(self) -> None:
        """Write the register, and every file that follows from it."""
        register = self._register
        _write(self.folder / _REGISTER, register.model_dump_json(indent=1))
        _write(self.folder / _BROKER / "mosquitto.acl", configurations.access_rules(self._collectors, self.devices))
        for name in (_BROKER, *self._collectors):
            _write(self.folder / name / STANDINGS_FILE, STANDINGS.dump_json(register.standings, indent=1))
        _write(self.folder / _BROKER / "revoked.pem", as_pem(self._authority.revocation_list(register.revoked)))


def _loaded(pem: str) -> x509.Certificate:
    return x509.load_pem_x509_certificate(pem.encode())


def _write(path: Path, content: bytes | str) -> None:
    """Whole or not at all, and readable only by its owner."""
    with replacing(path) as partial:
        partial.touch(0o600)
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
