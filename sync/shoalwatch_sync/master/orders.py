"""Orders wait in the master, with their files, for as long as their device is away."""

from datetime import datetime

from sqlalchemy import Connection, delete, select, update

from shoalwatch_sync.master.evidence import take_chunk
from shoalwatch_sync.master.overview import STATE, latest_updates, order_list
from shoalwatch_sync.master.rows import add_order, last_heartbeat
from shoalwatch_sync.master.tables import chunks, orders
from shoalwatch_sync.wire.orders import CHUNK_BYTES, Chunk, ChunkHead, Order, Update

_FETCHES_AT_ONCE = 3
_TURNED_DOWN = ("refused", "rolled-back")


def queue_update(connection: Connection, order: Order, file: bytes, now: datetime) -> None:
    """It takes the place of any earlier update to the same slot, whose file is deleted."""
    signed = Update.model_validate_json(order.update or "")
    device = signed.device
    earlier = select(orders.c.id).filter_by(device=device, kind=signed.slot)
    connection.execute(delete(chunks).where(chunks.c.device == device, chunks.c.order_id.in_(earlier)))
    add_order(
        connection, device, order, now, kind=signed.slot, version=signed.version, size=signed.size, sha256=signed.sha256
    )
    positions = range(0, len(file), CHUNK_BYTES)
    pieces = [{"position": position, "data": file[position : position + CHUNK_BYTES]} for position in positions]
    connection.execute(chunks.insert().values(device=device, order_id=order.id), pieces)


def newest_version(connection: Connection, device: str) -> int:
    """The highest version that has been queued for a device, or that it has seen."""
    versions = list(_versions_seen(connection, device).values())
    versions += [row.version for row in latest_updates(connection, device)]
    return max(versions, default=0)


def devices_with_new_orders(connection: Connection) -> list[str]:
    """Their orders count as offered from now on."""
    query = update(orders).filter_by(offered=False).values(offered=True).returning(orders.c.device)
    return sorted(set(connection.execute(query).scalars()))


def due_orders(connection: Connection, device: str) -> list[str]:
    """Each slot's newest update unless the device has it or has turned it down, and a few requests for evidence.

    So a device with a new card is given its updates again.
    """
    seen = _versions_seen(connection, device)
    due = []
    for row in latest_updates(connection, device):
        if row.version > seen.get(row.kind, 0) and row.state not in _TURNED_DOWN:
            due.append(row)
    unfetched = order_list().where(
        orders.c.device == device, orders.c.version.is_(None), STATE.in_(("waiting", "sending"))
    )
    due += connection.execute(unfetched.order_by(orders.c.created.desc()).limit(_FETCHES_AT_ONCE))
    return [row.body for row in due]


def exchange(connection: Connection, device: str, chunk: Chunk) -> Chunk | None:
    """Give the next piece of an update, or take the next piece of evidence and say how much has come."""
    order = connection.execute(select(orders).filter_by(device=device, id=chunk.head.order)).first()
    if not order:
        return None
    if order.version is not None:
        return _piece_of_update(connection, device, chunk.head)
    received_bytes = take_chunk(connection, order, chunk)
    return Chunk(ChunkHead(order=order.id, offset=received_bytes))


def _piece_of_update(connection: Connection, device: str, asked: ChunkHead) -> Chunk:
    """From the offset that was asked for, to the end of the stored piece that it lies in."""
    head = ChunkHead(order=asked.order, offset=asked.offset)
    into_piece = asked.offset % CHUNK_BYTES
    position = asked.offset - into_piece
    query = select(chunks.c.data).filter_by(device=device, order_id=asked.order, position=position)
    piece = connection.execute(query).scalar()
    if not piece:
        return Chunk(head)
    connection.execute(update(orders).filter_by(device=device, id=asked.order).values(moved=position + len(piece)))
    return Chunk(head, piece[into_piece:])


def _versions_seen(connection: Connection, device: str) -> dict[str, int]:
    """By slot, the newest version that the device has taken up or turned down."""
    beat = last_heartbeat(connection, device)
    return beat.updates if beat else {}
