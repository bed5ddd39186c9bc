"""Asking a device for a clip's video, boxes or crops, and reading what has come."""

import secrets
from datetime import datetime
from typing import Any, get_args

from sqlalchemy import Connection, select

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.orders import add_order, file_of
from shoalwatch_sync.master.overview import order_list
from shoalwatch_sync.master.tables import chunks, clips, orders
from shoalwatch_sync.wire.orders import EvidenceKind, Fetch, Order
from shoalwatch_sync.wire.saved_clip import SUFFIXES

__all__ = ["file_name", "file_of", "latest_request", "progress", "request"]


def latest_request(connection: Connection, device: str, clip: str, analysis: str, what: str) -> Any:
    own = orders.c.device == device, orders.c.clip == clip, orders.c.analysis == analysis, orders.c.kind == what
    return connection.execute(order_list().where(*own).order_by(orders.c.created.desc())).first()


def request(
    connection: Connection, device: str, clip: str, what: str, now: datetime, analysis: str | None = None
) -> str:
    """Gives the order's id. What is here or on its way is not asked for again."""
    if what not in get_args(EvidenceKind):
        raise InputError(f"{what!r} should be video, boxes or crops")
    query = select(clips.c.analysis).filter_by(device=device, id=clip).order_by(clips.c.current.desc())
    if not (analysis := connection.execute(query.filter_by(analysis=analysis) if analysis else query).scalar()):
        raise InputError(f"{device} has sent no clip {clip!r}; `shoalwatch export clips` lists them")
    if (earlier := latest_request(connection, device, clip, analysis, what)) and earlier.state != "unavailable":
        return str(earlier.id)
    order = Order(fetch=Fetch(what=what, clip=clip, analysis=analysis, nonce=secrets.token_hex(4)))
    add_order(connection, device, order, now, kind=what, clip=clip, analysis=analysis)
    return order.id


def progress(connection: Connection, device: str, order_id: str) -> Any:
    return connection.execute(order_list().where(orders.c.device == device, orders.c.id == order_id)).one()


def file_name(connection: Connection, order: Any) -> str:
    query = select(chunks.c.data).filter_by(device=order.device, order_id=order.id, position=0)
    start = connection.execute(query).scalar_one()
    video = SUFFIXES["mp4" if start[4:8] == b"ftyp" else "nut" if start.startswith(b"nut") else "matroska"]
    return f"{order.clip}{ {'boxes': '.boxes.csv.gz', 'crops': '.crops.zip'}.get(order.kind, video) }".replace(":", "-")
