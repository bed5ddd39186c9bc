"""One change to the master database, from a command."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy import Connection


@contextmanager
def changing(db: str) -> "Iterator[Connection]":
    from sqlalchemy.exc import OperationalError

    from shoalwatch_sync.master.database import explained, open_master, writing

    master = open_master(db, write=True, create=False)
    try:
        with writing(master) as connection:
            yield connection
    except OperationalError as error:
        raise explained(error, "the master") from None
    finally:
        master.dispose()
