"""What every route needs: the database, and what is kept in memory beside it."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy import Connection, Engine

from shoalwatch_explorer.filters import Filters
from shoalwatch_explorer.queries.cube import CubeKeeper
from shoalwatch_explorer.queries.known import check_names
from shoalwatch_explorer.queries.playback import Player
from shoalwatch_explorer.web.guessing import GuessLimiter
from shoalwatch_sync.master.database import open_master, writing


class Explorer:
    def __init__(self, place: str, public: bool) -> None:
        """`place` is the master's file or URL. It is `public` if it listens anywhere but on loopback."""
        self.public = public
        self._place = place
        self.reader = open_master(place, write=False)
        self._writer: Engine | None = None
        self._opening = Lock()
        self.cubes = CubeKeeper()
        self.player = Player()
        self.guesses = GuessLimiter()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.reader.connect() as connection:
            yield connection

    @contextmanager
    def reading_with(self, filters: Filters) -> Iterator[Connection]:
        """Filters that name what the master has never had are refused."""
        with self.reading() as connection:
            check_names(connection, filters)
            yield connection

    @contextmanager
    def changing(self) -> Iterator[Connection]:
        # It is opened when first needed, so that a copy that cannot be written can still be explored.
        with self._opening:
            if self._writer is None:
                self._writer = open_master(self._place, write=True, create=False)
        with writing(self._writer) as connection:
            yield connection

    def close(self) -> None:
        self.player.close()
        self.reader.dispose()
        if self._writer:
            self._writer.dispose()


def _explorer(request: Request) -> Explorer:
    explorer: Explorer = request.app.state.explorer
    return explorer


App = Annotated[Explorer, Depends(_explorer)]
