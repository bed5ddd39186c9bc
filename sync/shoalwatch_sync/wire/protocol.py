"""Topics and messages. `docs/protocol.md` describes them for other implementers."""

import json
import re
import zlib
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, OnErrorOmit, ValidationError

from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.records import NAME_PATTERN, Name, Part, Text
from shoalwatch_sync.wire.heartbeat import Heartbeat

BATCH_BYTES = 32_000
MESSAGE_BYTES = 1000**2
"""The most that a message may hold once decompressed."""
FRAGMENT_CHARACTERS = 30_000
MOST_FRAGMENTS = 2000
_HEAD_BYTES = 1000  # Of a batch, left free for all that is not its records.
_RETRY_SHARE = 0.95  # A batch that was too large is cut to a little less than should fit.
_LONGEST_PROBLEM = 300

SHORTEST_WAIT_S = 2.0
"""A device sends a batch again no sooner than this after it last did."""
LONGEST_URGENT_WAIT_S = 60.0
"""It sends an alert again no later than this."""

COLLECTOR = "collector"
"""Its name at the broker, which no device may have."""

_ROOT = "shoalwatch/v1"
UpChannel = Literal["records", "alerts", "beats", "chunk"]
DownChannel = Literal["ack", "order", "chunk"]

Sequence63 = Annotated[int, Field(ge=1, lt=2**63)]
Mark = Annotated[int, Field(ge=0, lt=2**62)]
"""How many of a device's batches the master has committed. If it falls, the master has been restored."""
Ranges = list[tuple[Sequence63, Sequence63]]
"""First and last sequence number of each run."""
NumberedEntry = tuple[int, str]
"""A sequence number, and the JSON text of a record or of a fragment."""


class MessageError(Exception):
    """A message cannot be understood."""


def up_topic(device: str, channel: UpChannel | Literal["+"] = "records") -> str:
    return f"{_ROOT}/{device}/up/{channel}"


def down_topic(device: str, channel: DownChannel | Literal["+"] = "+") -> str:
    return f"{_ROOT}/{device}/down/{channel}"


def channel_of(topic: str) -> str:
    return topic.rpartition("/")[2]


def sender(topic: str) -> str:
    device, _, _ = topic.removeprefix(f"{_ROOT}/").partition("/")
    if not re.fullmatch(NAME_PATTERN, device):
        raise MessageError("the topic names no valid device")
    return device


class Batch(BaseModel):
    epoch: Name | None
    """Null in a probe, which is answered and changes nothing."""
    batch: Name
    mark: Mark = 0
    """The highest that the device has been told."""
    records: list[tuple[Sequence63, Any]] = []
    heartbeats: list[OnErrorOmit[Heartbeat]] = []
    """One at most. One that cannot be understood holds up no records."""


class Ack(BaseModel):
    """Sent after the commit. It names each sequence number, because alerts overtake the backlog."""

    epoch: Name | None
    batch: Name
    generation: Name
    now_s: float = Field(gt=0, lt=1e11)
    """The collector's clock, in Unix time."""
    mark: Mark = 0
    replay: bool = False
    """The master is behind the device's mark. Nothing was stored; all since this `mark` should be sent again."""
    stored: Ranges = []
    set_aside: list[tuple[Sequence63, str]] = []
    accepted_normals: dict[Name, Name] = {}
    """By camera, a token that changes each time that staff accept the tank as it is."""


class Fragment(Part):
    """A slice of the JSON text of a record that is too large for one message."""

    kind: Literal["fragment"] = "fragment"
    whole: Text
    index: int = Field(ge=0, lt=MOST_FRAGMENTS)
    count: int = Field(ge=1, le=MOST_FRAGMENTS)
    text: str = Field(max_length=FRAGMENT_CHARACTERS, pattern=r"^[ -\x7f]*$")


def compact_json(content: object) -> str:
    return json.dumps(content, separators=(",", ":"))


def _fits_whole(plain: bytes) -> bool:
    if len(plain) <= FRAGMENT_CHARACTERS:
        return True
    return len(plain) < MESSAGE_BYTES // 2 and len(zlib.compress(plain)) < BATCH_BYTES - _HEAD_BYTES


def as_entries(text: str) -> list[str]:
    """A record's JSON as it goes into batches: whole if it fits, and otherwise in fragments."""
    if _fits_whole(text.encode()):
        return [text]
    if not text.isascii():  # So that a slice's size in bytes is known.
        text = compact_json(json.loads(text))
    slices = [text[start : start + FRAGMENT_CHARACTERS] for start in range(0, len(text), FRAGMENT_CHARACTERS)]
    whole = digest_of(text)
    return [
        Fragment(whole=whole, index=index, count=len(slices), text=part).model_dump_json()
        for index, part in enumerate(slices)
    ]


def pack_batch(head: Batch, entries: Sequence[NumberedEntry] = ()) -> tuple[bytes, int]:
    """A message of as many leading entries as fit, and how many that is."""
    count = len(entries)
    opening = head.model_dump_json(exclude_defaults=True).removesuffix("}")
    while True:
        records = ",".join(f"[{number},{text}]" for number, text in entries[:count])
        plain = f'{opening},"records":[{records}]}}'.encode()
        excess = len(plain) / MESSAGE_BYTES
        if excess <= 1 or count <= 1:
            payload = zlib.compress(plain)
            excess = len(payload) / BATCH_BYTES
            if excess <= 1 or count <= 1:
                return payload, count
        count = max(int(count / excess * _RETRY_SHARE), 1)


def unpack_batch(payload: bytes) -> Batch:
    if len(payload) > MESSAGE_BYTES:
        raise MessageError("past the limit of 1 MB for a message")
    inflater = zlib.decompressobj()
    try:
        plain = inflater.decompress(payload, MESSAGE_BYTES + 1)
        if len(plain) > MESSAGE_BYTES:
            raise MessageError("past the limit of 1 MB for a decompressed message")
        if not inflater.eof:
            raise MessageError("the message is cut short")
        return Batch.model_validate_json(plain)
    except zlib.error as error:
        raise MessageError(f"not zlib data: {error}") from None
    except ValidationError as error:
        raise MessageError(first_problem(error)) from None


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    text = f"{place}: {problem['msg']}" if place else problem["msg"]
    return text[:_LONGEST_PROBLEM].replace("\0", "")


def to_ranges(numbers: Iterable[int]) -> list[tuple[int, int]]:
    ranges: list[tuple[int, int]] = []
    for number in sorted(set(numbers)):
        if ranges:
            first, last = ranges[-1]
            if number == last + 1:
                ranges[-1] = (first, number)
                continue
        ranges.append((number, number))
    return ranges
