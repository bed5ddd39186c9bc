"""Orders wait in the master, with their files, for as long as their device is away."""

import hashlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, delete, select, update

from shoalwatch_sync.master.overview import STATE, latest_updates, order_list
from shoalwatch_sync.master.tables import chunks, devices, orders
from shoalwatch_sync.wire.heartbeat import Heartbeat
from shoalwatch_sync.wire.orders import CHUNK_BYTES, Chunk, ChunkHead, Order, Update

_FETCHES_AT_ONCE = 3
_TURNED_DOWN = "refused", "rolled-back"
_VIDEO_KEPT = timedelta(days=30)


def queue_update(connection: Connection, order: Order, file: bytes, now: datetime) -> None:
    """It takes the place of any earlier update to the same slot, whose file is deleted."""
    signed = Update.model_validate_json(order.update or "")
    earlier = select(orders.c.id).filter_by(device=signed.device, kind=signed.slot)
    connection.execute(delete(chunks).where(chunks.c.device == signed.device, chunks.c.order_id.in_(earlier)))
    add_order(connection, signed.device, order, now, kind=signed.slot, **signed.model_dump(exclude={"device", "slot"}))
    connection.execute(
        chunks.insert().values(device=signed.device, order_id=order.id),
        [{"position": at, "data": file[at : at + CHUNK_BYTES]} for at in range(0, len(file), CHUNK_BYTES)],
    )


def newest_version(connection: Connection, device: str) -> int:
    return max([0, *_seen(connection, device).values(), *(row.version for row in latest_updates(connection, device))])


def _seen(connection: Connection, device: str) -> dict[str, int]:
    beat = connection.execute(select(devices.c.heartbeat).filter_by(device=device)).scalar()
    return Heartbeat.model_validate_json(beat).updates if beat else {}


def file_of(connection: Connection, device: str, order_id: str) -> Iterator[bytes]:
    query = select(chunks.c.data).filter_by(device=device, order_id=order_id).order_by(chunks.c.position)
    return iter(connection.execute(query, execution_options={"yield_per": 20}).scalars())


def devices_with_new_orders(connection: Connection) -> list[str]:
    query = update(orders).filter_by(offered=False).values(offered=True).returning(orders.c.device)
    return sorted(set(connection.execute(query).scalars()))


def due_orders(connection: Connection, device: str) -> list[str]:
    """A few requests for evidence, and each slot's newest update unless the device has it or has turned it down.

    So a device with a new card is given its updates again.
    """
    seen, newest = _seen(connection, device), latest_updates(connection, device)
    fetches = order_list().where(
        orders.c.device == device, orders.c.version.is_(None), STATE.in_(("waiting", "sending"))
    )
    return [
        *(row.body for row in newest if row.version > seen.get(row.kind, 0) and row.state not in _TURNED_DOWN),
        *(row.body for row in connection.execute(fetches.order_by(orders.c.created.desc()).limit(_FETCHES_AT_ONCE))),
    ]


def exchange(connection: Connection, device: str, chunk: Chunk) -> Chunk | None:
    """Give the next piece of an update, or take the next piece of evidence and say how much has come."""
    head, key = chunk.head, {"device": device, "order_id": chunk.head.order}
    order = connection.execute(select(orders).filter_by(device=device, id=head.order)).first()
    if not order:
        return None
    note = update(orders).filter_by(device=device, id=head.order)
    if order.version is not None:
        start = head.offset // CHUNK_BYTES * CHUNK_BYTES
        data = connection.execute(select(chunks.c.data).filter_by(**key, position=start)).scalar()
        if data:
            connection.execute(note.values(moved=start + len(data)))
        return Chunk(ChunkHead(order=head.order, offset=head.offset), (data or b"")[head.offset - start :])
    moved = order.moved
    if moved != order.size and (head.sha256, head.size) != (order.sha256, order.size):  # It has changed meanwhile.
        connection.execute(delete(chunks).filter_by(**key))
        connection.execute(note.values(sha256=head.sha256, size=head.size, moved=(moved := 0)))
    if moved != order.size and chunk.data and head.offset == moved and moved + len(chunk.data) <= head.size:
        connection.execute(chunks.insert().values(**key, position=moved, data=chunk.data))
        moved += len(chunk.data)
        if moved == head.size and _checksum(file_of(connection, device, head.order)) != head.sha256:
            connection.execute(delete(chunks).filter_by(**key))
            moved = 0
        connection.execute(note.values(moved=moved))
    return Chunk(ChunkHead(order=head.order, offset=moved))


def forget_old_video(connection: Connection, now: datetime) -> None:
    old = delete(orders).where(orders.c.kind == "video", orders.c.created < now - _VIDEO_KEPT)
    for device, order_id in connection.execute(old.returning(orders.c.device, orders.c.id)).all():
        connection.execute(delete(chunks).filter_by(device=device, order_id=order_id))


def add_order(connection: Connection, device: str, order: Order, now: datetime, **columns: Any) -> None:
    body = order.model_dump_json(exclude_none=True)
    connection.execute(
        orders.insert().values(device=device, id=order.id, body=body, created=now, moved=0, offered=False, **columns)
    )


def _checksum(pieces: Iterator[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()
