"""Updates are signed with the fleet's key, and their files encrypted for one device.

So whoever holds the broker, the collector or the master can neither change a device nor read its passwords.
"""

import hashlib
import secrets
from pathlib import Path
from typing import Annotated, Self

from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import BaseModel, Field, ValidationError

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.wire.orders import Order, Slot, Update

_NONCE_BYTES = 12
Hex32 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$", repr=False)]


class RefusedError(Exception):
    """An update may not be used. The message goes into its report."""


class UpdateKeys(BaseModel):
    """A device's `updates.key`."""

    signer: Hex32
    """The public half of the fleet's signing key."""
    secret: Hex32
    """The key with which this device's files are encrypted."""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            raise InputError(f"{path}: cannot be read as the key that `fleet add-device` made") from None

    def verified(self, order: Order, device: str) -> Update:
        """The update in an order, if this fleet signed it for this device."""
        signer = Ed25519PublicKey.from_public_bytes(bytes.fromhex(self.signer))
        text = order.update or ""
        try:
            signer.verify(bytes.fromhex(order.signature or ""), text.encode())
            update = Update.model_validate_json(text)
        except InvalidSignature:
            raise RefusedError("its signature is not this fleet's") from None
        except ValidationError:
            raise RefusedError("it needs a newer Shoalwatch") from None
        if update.device != device:
            raise RefusedError(f"it was signed for {update.device}")
        return update

    def opened(self, update: Update, sealed: bytes) -> bytes:
        """The content of an update's file."""
        if hashlib.sha256(sealed).hexdigest() != update.sha256:
            raise RefusedError("its file is not the one that was signed")
        nonce = sealed[:_NONCE_BYTES]
        encrypted = sealed[_NONCE_BYTES:]
        try:
            return AESGCM(bytes.fromhex(self.secret)).decrypt(nonce, encrypted, associated_data=None)
        except InvalidTag:
            raise RefusedError("it was encrypted for an earlier device of this name") from None


def sealed(
    content: bytes, *, signing_key: str, secret: str, device: str, slot: Slot, version: int
) -> tuple[Order, bytes]:
    """The signed order, and its file, which only the holder of `secret` can read."""
    nonce = secrets.token_bytes(_NONCE_BYTES)
    file = nonce + AESGCM(bytes.fromhex(secret)).encrypt(nonce, content, associated_data=None)
    update = Update(device=device, slot=slot, version=version, size=len(file), sha256=hashlib.sha256(file).hexdigest())
    text = update.model_dump_json()
    signature = _signer(signing_key).sign(text.encode())
    return Order(update=text, signature=signature.hex()), file


def public_half(signing_key: str) -> str:
    return _signer(signing_key).public_key().public_bytes_raw().hex()


def _signer(signing_key: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(signing_key))
