"""How each kind of record gets its id, and which records are revisions of one another.

Ids are stored and sent, so a change here would make old records look like new ones.
"""

import hashlib
import json
import secrets

from shoalwatch_sync.records import Clip, Record

_DIGEST_CHARACTERS = 16


def digest_of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_CHARACTERS]


def digest_of(content: object) -> str:
    """A short hash of JSON content, whatever the order of its keys."""
    return digest_of_bytes(json.dumps(content, sort_keys=True).encode())


def identity(record: Record) -> str:
    """What the revisions of a record share. A second analysis of a clip has another identity."""
    return identity_of(record.kind, record.id, record.analysis if isinstance(record, Clip) else "")


def identity_of(kind: str, record_id: str, analysis: str = "") -> str:
    """The same, for a record that is not at hand. Only a clip's has an analysis."""
    return f"{kind}/{record_id}/{analysis}"


def content_hash(record: Record) -> str:
    """It leaves out the revision, so it shows whether two revisions say anything different."""
    return digest_of_bytes(record.model_dump_json(exclude={"revision"}).encode())


def clip_id(source: str, offset_s: int) -> str:
    return f"{source}-{offset_s}"


def paths_id(clip: str, analysis: str) -> str:
    return digest_of([clip, analysis])


def thumbnail_id(clip: str, analysis: str, index: int) -> str:
    return f"{paths_id(clip, analysis)}-{index}"


def footage_alert_id(source: str, alert_type: str, camera: str, time_s: float) -> str:
    """The same footage gives the same id, so analysing it again raises no second alert."""
    return f"{source}-{alert_type}-{camera}-{time_s:.0f}"


def new_alert_id(alert_type: str) -> str:
    """For an alert that rests on no footage, such as a full disk's."""
    return alert_id_prefix(alert_type) + secrets.token_hex(8)


def alert_id_prefix(alert_type: str) -> str:
    """How the id of an alert that rests on no footage begins."""
    return f"{alert_type}-"


def judgement_id(device: str, clip: str, analysis: str, track: int, by: str) -> str:
    """What one person says of one track always has the same id, however they capitalise their name."""
    return digest_of([device, clip, analysis, track, by.casefold()])
