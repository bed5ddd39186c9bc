"""Reading certificates: whose one is, and how long it has left."""

from datetime import UTC, datetime
from pathlib import Path

EXPIRING = "certificate-expiring"
WARNING_DAYS = 270
"""Longer than a deployment, so that a box is never left at a reef with a certificate that will not last."""


def days_left(certificate: Path | bytes | None, now: datetime | None = None) -> int | None:
    """The certificate is a PEM file or DER bytes. Gives None if there is none, or it cannot be read."""
    if certificate is None:
        return None
    from cryptography import x509

    try:
        if isinstance(certificate, Path):
            loaded = x509.load_pem_x509_certificate(certificate.read_bytes())
        else:
            loaded = x509.load_der_x509_certificate(certificate)
    except (OSError, ValueError):
        return None
    now = now or datetime.now(UTC)
    return (loaded.not_valid_after_utc - now).days


def common_name(certificate: Path) -> str:
    from cryptography import x509

    subject = x509.load_pem_x509_certificate(certificate.read_bytes()).subject
    return ", ".join(str(name.value) for name in subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME))
