"""Asking a device for a clip's video, boxes or crops, taking them in, and reading what has come."""

import hashlib
import secrets
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, get_args

from sqlalchemy import Connection, delete, select, update

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.overview import order_list
from shoalwatch_sync.master.rows import add_order
from shoalwatch_sync.master.tables import chunks, clips, orders
from shoalwatch_sync.wire.orders import Chunk, EvidenceKind, Fetch, Order
from shoalwatch_sync.wire.saved_clip import SUFFIXES

_VIDEO_KEPT = timedelta(days=30)
_CHUNKS_READ_AT_ONCE = 20
_SUFFIXES_BESIDES_VIDEO = {"boxes": ".boxes.csv.gz", "crops": ".crops.zip"}


def request(
    connection: Connection, device: str, clip: str, what: str, now: datetime, analysis: str | None = None
) -> str:
    """Gives the order's id. What is here or on its way is not asked for again."""
    if what not in get_args(EvidenceKind):
        raise InputError(f"{what!r} should be video, boxes or crops")
    analysis = _known_analysis(connection, device, clip, analysis)
    earlier = latest_request(connection, device, clip, analysis, what)
    if earlier and earlier.state != "unavailable":
        return str(earlier.id)
    order = Order(fetch=Fetch(what=what, clip=clip, analysis=analysis, nonce=secrets.token_hex(4)))
    add_order(connection, device, order, now, kind=what, clip=clip, analysis=analysis)
    return order.id


def latest_request(connection: Connection, device: str, clip: str, analysis: str, what: str) -> Any:
    query = order_list().where(
        orders.c.device == device, orders.c.clip == clip, orders.c.analysis == analysis, orders.c.kind == what
    )
    return connection.execute(query.order_by(orders.c.created.desc())).first()


def progress(connection: Connection, device: str, order_id: str) -> Any:
    return connection.execute(order_list().where(orders.c.device == device, orders.c.id == order_id)).one()


def take_chunk(connection: Connection, order: Any, chunk: Chunk) -> int:
    """Store the chunk if it is the next one of the order's file. Gives how many bytes of that the master now has."""
    head = chunk.head
    received_bytes: int = order.moved
    if received_bytes == order.size:
        return received_bytes
    own_row = update(orders).filter_by(device=order.device, id=order.id)
    if head.sha256 != order.sha256 or head.size != order.size:  # The file is new, or has changed meanwhile.
        _delete_file(connection, order)
        connection.execute(own_row.values(sha256=head.sha256, size=head.size, moved=0))
        received_bytes = 0

    is_next = head.offset == received_bytes and head.offset + len(chunk.data) <= head.size
    if not chunk.data or not is_next:
        return received_bytes
    piece = chunks.insert().values(device=order.device, order_id=order.id, position=head.offset, data=chunk.data)
    connection.execute(piece)
    received_bytes += len(chunk.data)
    if received_bytes == head.size and _checksum(connection, order) != head.sha256:
        _delete_file(connection, order)
        received_bytes = 0
    connection.execute(own_row.values(moved=received_bytes))
    return received_bytes


def file_of(connection: Connection, device: str, order_id: str) -> Iterator[bytes]:
    """The file in pieces, so that a large one is never all in memory."""
    query = select(chunks.c.data).filter_by(device=device, order_id=order_id).order_by(chunks.c.position)
    return iter(connection.execute(query, execution_options={"yield_per": _CHUNKS_READ_AT_ONCE}).scalars())


def file_name(connection: Connection, order: Any) -> str:
    suffix = _SUFFIXES_BESIDES_VIDEO.get(order.kind)
    if suffix is None:
        first_piece = select(chunks.c.data).filter_by(device=order.device, order_id=order.id, position=0)
        suffix = SUFFIXES[_container_of(connection.execute(first_piece).scalar_one())]
    return f"{order.clip}{suffix}".replace(":", "-")


def forget_old_video(connection: Connection, now: datetime) -> None:
    old = delete(orders).where(orders.c.kind == "video", orders.c.created < now - _VIDEO_KEPT)
    for order in connection.execute(old.returning(orders.c.device, orders.c.id)).all():
        _delete_file(connection, order)


def _known_analysis(connection: Connection, device: str, clip: str, analysis: str | None) -> str:
    """The analysis that was named, or else the one of this clip that counts."""
    query = select(clips.c.analysis).filter_by(device=device, id=clip).order_by(clips.c.current.desc())
    if analysis:
        query = query.filter_by(analysis=analysis)
    found: str | None = connection.execute(query).scalar()
    if not found:
        raise InputError(f"{device} has sent no clip {clip!r}; `shoalwatch export clips` lists them")
    return found


def _container_of(video: bytes) -> str:
    """A video's format, by the mark near its start."""
    if video[4:8] == b"ftyp":
        return "mp4"
    return "nut" if video.startswith(b"nut") else "matroska"


def _checksum(connection: Connection, order: Any) -> str:
    digest = hashlib.sha256()
    for piece in file_of(connection, order.device, order.id):
        digest.update(piece)
    return digest.hexdigest()


def _delete_file(connection: Connection, order: Any) -> None:
    connection.execute(delete(chunks).filter_by(device=order.device, order_id=order.id))
