"""A private certificate authority."""

import ipaddress
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.types import CertificatePublicKeyTypes
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

Key = ec.EllipticCurvePrivateKey

# A device whose clock has been reset must still connect to learn the time.
_VALID_FROM = datetime(1970, 1, 1, tzinfo=UTC)
_AUTHORITY_DAYS = 30 * 365
_SIGNS_CERTIFICATES_ONLY = x509.KeyUsage(
    key_cert_sign=True,
    crl_sign=True,
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    encipher_only=False,
    decipher_only=False,
)


def new_key() -> Key:
    return ec.generate_private_key(ec.SECP256R1())


def as_pem(item: Key | x509.Certificate | x509.CertificateRevocationList) -> bytes:
    if isinstance(item, Key):
        plain = serialization.NoEncryption()
        return item.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, plain)
    return item.public_bytes(serialization.Encoding.PEM)


@dataclass(frozen=True)
class Authority:
    key: Key
    certificate: x509.Certificate

    @classmethod
    def create(cls, name: str) -> Self:
        key = new_key()
        builder = (
            _builder(name, key.public_key(), _AUTHORITY_DAYS)
            .issuer_name(_named(name))
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_SIGNS_CERTIFICATES_ONLY, critical=True)
        )
        return cls(key, builder.sign(key, hashes.SHA256()))

    @classmethod
    def load(cls, key: bytes, certificate: bytes) -> Self:
        loaded = serialization.load_pem_private_key(key, password=None)
        if not isinstance(loaded, Key):
            raise ValueError("not an elliptic-curve key")
        return cls(loaded, x509.load_pem_x509_certificate(certificate))

    def issue(
        self, name: str, key: CertificatePublicKeyTypes, days: int, hosts: Sequence[str] = ()
    ) -> x509.Certificate:
        """With `hosts` it is a server's, and otherwise a client's. So no device can pose as the broker."""
        use = ExtendedKeyUsageOID.SERVER_AUTH if hosts else ExtendedKeyUsageOID.CLIENT_AUTH
        builder = (
            _builder(name, key, days)
            .issuer_name(self.certificate.subject)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(x509.ExtendedKeyUsage([use]), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key()), critical=False)
        )
        if hosts:
            names = x509.SubjectAlternativeName([_host(host) for host in hosts])
            builder = builder.add_extension(names, critical=False)
        return builder.sign(self.key, hashes.SHA256())

    def revocation_list(self, serials: Iterable[int]) -> x509.CertificateRevocationList:
        """It lasts as long as the authority, because a lapsed list would lock every device out."""
        builder = x509.CertificateRevocationListBuilder().issuer_name(self.certificate.subject)
        builder = builder.last_update(_VALID_FROM).next_update(self.certificate.not_valid_after_utc)
        for serial in serials:
            builder = builder.add_revoked_certificate(x509.RevokedCertificateBuilder(serial, _VALID_FROM).build())
        return builder.sign(self.key, hashes.SHA256())


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _builder(name: str, key: CertificatePublicKeyTypes, days: int) -> x509.CertificateBuilder:
    return x509.CertificateBuilder(
        subject_name=_named(name),
        public_key=key,
        serial_number=x509.random_serial_number(),
        not_valid_before=_VALID_FROM.replace(tzinfo=None),
        not_valid_after=(datetime.now(UTC) + timedelta(days=days, hours=1)).replace(tzinfo=None),
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
