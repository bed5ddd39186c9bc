"""A clip's video, boxes and crops, which stay on its device until they are asked for."""

import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, get_args

from sqlalchemy import Connection

from shoalwatch_explorer.errors import NotFoundError
from shoalwatch_explorer.queries.clips import ClipKey
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.evidence import file_of, latest_request
from shoalwatch_sync.wire.orders import EvidenceKind

# These files come from a device, and are compressed, so what is unpacked from them is limited.
_LARGEST_CROP_BYTES = 100_000
_MOST_BOXES = 3_000_000


class Box(NamedTuple):
    """The first columns of a device's file of boxes, in their order."""

    frame: float
    time_s: float
    """From the clip's start."""
    track: float
    left: float
    top: float
    width: float
    height: float
    certainty: float


def progress(connection: Connection, key: ClipKey) -> dict[str, Any]:
    """For each kind of evidence, how far it has come, or None if nobody has asked for it."""
    found: dict[str, Any] = {}
    for what in get_args(EvidenceKind):
        order = latest_request(connection, *key, what)
        if order:
            found[what] = {"state": order.state, "moved": order.moved, "size": order.size, "detail": order.detail}
        else:
            found[what] = None
    return found


def fetched(connection: Connection, key: ClipKey, what: EvidenceKind) -> Iterator[bytes]:
    """The file, in pieces."""
    order = latest_request(connection, *key, what)
    if not order or order.state != "fetched":
        raise NotFoundError(f"the {what} of this clip must first be fetched from its device")
    return file_of(connection, key.device, order.id)


def boxes(connection: Connection, key: ClipKey) -> Iterator[Box]:
    compressed = _in_memory(connection, key, "boxes")
    try:
        with gzip.open(compressed, "rt") as file:
            below_the_header = islice(csv.reader(file), 1, _MOST_BOXES)
            for cells in below_the_header:
                yield Box(*map(float, cells[: len(Box._fields)]))
    except EOFError:  # The device lost power while adding to it.
        return
    except (OSError, ValueError, TypeError, zlib.error, csv.Error):
        raise InputError("the boxes that the device sent are damaged") from None


def crops(connection: Connection, key: ClipKey) -> dict[int, bytes]:
    """A JPEG for each track. A damaged file gives none."""
    compressed = _in_memory(connection, key, "crops")
    by_track = {}
    try:
        with zipfile.ZipFile(compressed) as archive:
            for name in archive.namelist():
                track = int(name.removesuffix(".jpg"))
                by_track[track] = archive.open(name).read(_LARGEST_CROP_BYTES)
    except (zipfile.BadZipFile, ValueError, zlib.error):
        return {}
    return by_track


def _in_memory(connection: Connection, key: ClipKey, what: EvidenceKind) -> io.BytesIO:
    return io.BytesIO(b"".join(fetched(connection, key, what)))
