"""What the centre asks of a device, and the chunks in which files travel either way."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, Field, ValidationError

from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.records import Count, Id, Name
from shoalwatch_sync.wire.protocol import MessageError, first_problem

CHUNK_BYTES = 30_000
LARGEST_FILE_BYTES = 2 * 1000**3

Slot = Literal["config", "certificate", "detector", "species", "keypoints", "behaviour"]
"""What an update replaces."""
EvidenceKind = Literal["video", "boxes", "crops"]
Size = Annotated[int, Field(ge=0, le=LARGEST_FILE_BYTES)]


class Update(BaseModel):
    """The signed part of an order that changes a device."""

    device: Name
    slot: Slot
    version: Count
    size: Size
    sha256: Name


class Fetch(BaseModel):
    what: EvidenceKind
    clip: Id
    analysis: Name
    nonce: Name


class Order(BaseModel):
    """An update as the JSON text that was signed, or a request for evidence, which changes nothing and is unsigned."""

    update: Annotated[str, Field(max_length=1000)] | None = None
    signature: Annotated[str, Field(pattern=r"^([0-9a-f]{2}){0,100}$")] | None = None
    fetch: Fetch | None = None

    @property
    def id(self) -> str:
        """Made from the content, so that a forgery cannot take the place of a real order."""
        return digest_of(self.model_dump(exclude_none=True))


class ChunkHead(BaseModel):
    order: Name
    offset: Size
    """Where the data belongs. Without data, it is how many bytes the receiver has."""
    size: Size = 0
    sha256: Name | None = None
    """With `size`, of the whole file."""


class Chunk(NamedTuple):
    head: ChunkHead
    data: bytes = b""

    def packed(self) -> bytes:
        return self.head.model_dump_json(exclude_defaults=True).encode() + b"\n" + self.data

    @classmethod
    def unpacked(cls, payload: bytes) -> Self:
        head, _, data = payload.partition(b"\n")
        if max(len(head), len(data)) > CHUNK_BYTES:
            raise MessageError("past the limit of 30 kB for a chunk")
        try:
            return cls(ChunkHead.model_validate_json(head), data)
        except ValidationError as error:
            raise MessageError(first_problem(error)) from None
