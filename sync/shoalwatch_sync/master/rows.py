"""Small reads and writes that several parts of the master need."""

import zlib
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, Table, bindparam, delete, select, update

from shoalwatch_sync.identities import identity_of
from shoalwatch_sync.master.tables import devices, meta, orders, records
from shoalwatch_sync.records import Part, kind_of
from shoalwatch_sync.wire.heartbeat import Heartbeat
from shoalwatch_sync.wire.orders import Order

Kind = TypeVar("Kind", bound=Part)


class ClipKey(NamedTuple):
    """One analysis of one clip, among those of a device."""

    clip: str
    analysis: str


class LastChange(NamedTuple):
    history: str
    """A name for this master's history, which a restore replaces."""
    number: int


def stored_record(connection: Connection, device: str, kind: type[Kind], name: str, analysis: str = "") -> Kind:
    """The record whose id is `name`. Only a clip needs its `analysis`."""
    query = select(records.c.body).filter_by(device=device, identity=identity_of(kind_of(kind), name, analysis))
    body = connection.execute(query).scalar_one()
    return kind.model_validate_json(zlib.decompress(body))


def last_heartbeat(connection: Connection, device: str) -> Heartbeat | None:
    text = connection.execute(select(devices.c.heartbeat).filter_by(device=device)).scalar()
    return Heartbeat.model_validate_json(text) if text else None


def last_change(connection: Connection) -> LastChange:
    values: dict[str, str] = dict(connection.execute(select(meta.c.key, meta.c.value)).all())
    return LastChange(history=values["generation"] + values.get("restored", ""), number=int(values["change"]))


def next_change(connection: Connection) -> int:
    change = last_change(connection).number + 1
    connection.execute(update(meta).filter_by(key="change").values(value=str(change)))
    return change


def note_change(connection: Connection, device: str, identities: Collection[str], change: int | None = None) -> None:
    """Mark records as changed because what the master says about them has, although they are as they were."""
    if not identities:
        return
    if change is None:
        change = next_change(connection)
    query = update(records).where(records.c.device == device, records.c.identity == bindparam("key"))
    connection.execute(query.values(change=change), [{"key": key} for key in identities])


def add_order(connection: Connection, device: str, order: Order, now: datetime, **columns: Any) -> None:
    """`columns` are those that only an update has, or only a request for evidence."""
    body = order.model_dump_json(exclude_none=True)
    connection.execute(
        orders.insert().values(device=device, id=order.id, body=body, created=now, moved=0, offered=False, **columns)
    )


def delete_rows(connection: Connection, table: Table, keys: Sequence[dict[str, Any]]) -> None:
    """Every one of `keys` must name the same columns."""
    if keys:
        conditions = [table.c[name] == bindparam(name) for name in keys[0]]
        connection.execute(delete(table).where(*conditions), keys)


def replace_rows(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Insert each row, or overwrite the one that has its key."""
    if not rows:
        return
    if connection.dialect.name == "sqlite":
        connection.execute(table.insert().prefix_with("OR REPLACE"), rows)
    else:
        delete_rows(connection, table, [_key_of(table, row) for row in rows])
        connection.execute(table.insert(), rows)


def insert_once(connection: Connection, table: Table, **row: Any) -> bool:
    """Insert a row unless there is one with its key. Gives whether it was new."""
    if connection.execute(select(*table.primary_key).filter_by(**_key_of(table, row))).first():
        return False
    connection.execute(table.insert(), row)
    return True


def _key_of(table: Table, row: Mapping[str, Any]) -> dict[str, Any]:
    return {column.name: row[column.name] for column in table.primary_key}
