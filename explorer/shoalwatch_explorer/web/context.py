"""What every route needs: the database, and who is asking."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import Connection, Engine

from shoalwatch_explorer import accounts
from shoalwatch_explorer.accounts import Account, Role
from shoalwatch_explorer.filters import SINGLE, Filters
from shoalwatch_explorer.queries.cube import CubeKeeper
from shoalwatch_explorer.queries.known import check_names
from shoalwatch_explorer.queries.playback import Player
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.database import open_master, utc_now, writing
from shoalwatch_sync.wire.link import is_loopback

COOKIE = "shoalwatch"
UNNAMED = "unnamed"
"""Who acts where nobody signs in or gives a name. The computer's login must never reach a published archive."""
_PROXIED = {"forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via"}


class Explorer:
    def __init__(self, place: str, public: bool) -> None:
        """`public` if it listens anywhere but on loopback."""
        self.public, self._place = public, place
        self.reader = open_master(place, write=False)
        self.cubes, self.player = CubeKeeper(), Player()

    @cached_property
    def _writer(self) -> Engine:
        """Opened when first needed, so that a copy that cannot be written can still be explored."""
        return open_master(self._place, write=True, create=False)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.reader.connect() as connection:
            yield connection

    @contextmanager
    def reading_with(self, filters: Filters) -> Iterator[Connection]:
        with self.reading() as connection:
            check_names(connection, filters)
            yield connection

    @contextmanager
    def changing(self) -> Iterator[Connection]:
        with writing(self._writer) as connection:
            yield connection

    def close(self) -> None:
        self.player.close()
        for engine in (self.reader, vars(self).get("_writer", self.reader)):
            engine.dispose()


def _explorer(request: Request) -> Explorer:
    explorer: Explorer = request.app.state.explorer
    return explorer


App = Annotated[Explorer, Depends(_explorer)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _visitor(request: Request, explorer: App, bearer: _Bearer) -> Account | None:
    """Nobody signs in on loopback until there is an account. A request that a proxy or a foreign name has brought
    there is not from loopback."""
    with explorer.reading() as connection:
        direct = is_loopback(request.url.hostname or "") and not _PROXIED & set(request.headers.keys())
        if direct and not explorer.public and not accounts.listed(connection):
            request.state.unnamed = True
            return Account(UNNAMED, "admin")
        token = bearer.credentials if bearer else request.cookies.get(COOKIE)
        return accounts.holder(connection, token, utc_now()) if token else None


Visitor = Annotated[Account | None, Depends(_visitor)]


def at_least(role: Role) -> Callable[[Account | None], Account]:
    def allowed(visitor: Visitor) -> Account:
        if not visitor:
            raise HTTPException(401, "Sign in, or send a token.", {"WWW-Authenticate": "Bearer"})
        if not visitor.may(role):
            raise HTTPException(403, f"This needs the role {role}.")
        return visitor

    return allowed


Staff = Annotated[Account, Depends(at_least("staff"))]


def refuse_repeats(request: Request) -> None:
    """Only the last would count."""
    for name in sorted(SINGLE):
        if len(set(request.query_params.getlist(name))) > 1:
            raise InputError(f"{name} takes one value")


def client_address(request: Request) -> str | None:
    """None behind a proxy that does not say, since all its clients would pass for one.

    Only a proxy on this computer is believed, and only the address that it has added itself, which is the last.
    """
    peer = request.client.host if request.client else None
    if not peer or not is_loopback(peer):
        return peer
    forwarded = ",".join(request.headers.getlist("x-forwarded-for")) or request.headers.get("x-real-ip", "")
    if forwarded or _PROXIED & set(request.headers.keys()):
        return forwarded.rpartition(",")[2].strip() or None
    return peer


def is_cross_site(request: Request) -> bool:
    """Browsers always say where a change comes from, and other programs carry no cookie that could be misused."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


def signer(request: Request, account: Account, typed: str | None) -> str:
    """Whose name goes on record. Only where nobody signs in can it be typed."""
    return (typed or "").strip()[:64] or account.name if hasattr(request.state, "unnamed") else account.name
