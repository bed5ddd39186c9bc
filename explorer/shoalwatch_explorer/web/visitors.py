"""Who is asking, from where, and what they may do."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from shoalwatch_explorer import accounts
from shoalwatch_explorer.accounts import Account, Role
from shoalwatch_explorer.web.context import App
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.wire.link import is_loopback

COOKIE = "shoalwatch"
UNNAMED = Account("unnamed", "admin")
"""Who acts where nobody signs in. The computer's login must never reach a published archive.

A real account could have the same name and role, so this one is told by `is`.
"""

_LONGEST_TYPED_NAME = 64
_HEADERS_OF_PROXIES = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via")
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _visitor(request: Request, explorer: App, bearer: _Bearer) -> Account | None:
    """Nobody signs in on loopback until there is an account.

    A request that a proxy or a foreign name has brought there is not from loopback.
    """
    is_direct = is_loopback(request.url.hostname or "") and not _came_through_a_proxy(request)
    with explorer.reading() as connection:
        if is_direct and not explorer.public and not accounts.listed(connection):
            return UNNAMED
        token = bearer.credentials if bearer else request.cookies.get(COOKIE)
        return accounts.holder(connection, token, utc_now()) if token else None


Visitor = Annotated[Account | None, Depends(_visitor)]


def at_least(role: Role) -> Callable[[Account | None], Account]:
    """A dependency that refuses visitors with a lesser role."""

    def allowed(visitor: Visitor) -> Account:
        if not visitor:
            raise HTTPException(401, "Sign in, or send a token.", {"WWW-Authenticate": "Bearer"})
        if not visitor.may(role):
            raise HTTPException(403, f"This needs the role {role}.")
        return visitor

    return allowed


Staff = Annotated[Account, Depends(at_least("staff"))]


def name_on_record(account: Account, typed: str | None) -> str:
    """Only where nobody signs in can a name be typed."""
    typed = (typed or "").strip()
    if account is UNNAMED and typed:
        return typed[:_LONGEST_TYPED_NAME]
    return account.name


def client_address(request: Request) -> str | None:
    """None behind a proxy that does not say, since all its clients would pass for one.

    Only a proxy on this computer is believed, and only the address that it has added itself, which is the last.
    """
    peer = request.client.host if request.client else None
    if not (peer and is_loopback(peer) and _came_through_a_proxy(request)):
        return peer
    forwarded = ",".join(request.headers.getlist("x-forwarded-for")) or request.headers.get("x-real-ip", "")
    last = forwarded.split(",")[-1]
    return last.strip() or None


def _came_through_a_proxy(request: Request) -> bool:
    return any(name in request.headers for name in _HEADERS_OF_PROXIES)
