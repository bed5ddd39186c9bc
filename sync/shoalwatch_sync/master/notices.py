"""The master's queue of notices."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, text

from shoalwatch_sync.master.database import writing
from shoalwatch_sync.notifications.queue import NoticeQueue


def queue_in(connection: Connection) -> NoticeQueue:
    """The queue, within a transaction that the caller has begun."""

    def execute(statement: str, values: dict[str, Any]) -> Sequence[Any]:
        result = connection.execute(text(statement), values)
        return result.all() if result.returns_rows else []

    return NoticeQueue(execute)


@contextmanager
def opened_queue(master: Engine) -> Iterator[NoticeQueue]:
    """The queue, within a transaction of its own."""
    with writing(master) as connection:
        yield queue_in(connection)
