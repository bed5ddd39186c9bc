"""Routes for signing in, and for looking after accounts."""

import time
from collections import deque
from threading import Lock
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel, Field

from shoalwatch_explorer import accounts
from shoalwatch_explorer.accounts import Role
from shoalwatch_explorer.web.context import COOKIE, App, Visitor, at_least, client_address
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.records import Text

signing = APIRouter(tags=["Access"])
admin = APIRouter(tags=["Access"], dependencies=[Depends(at_least("admin"))])

_TRIES, _TRIES_S = 10, 300.0


class Credentials(BaseModel):
    name: Text
    password: Annotated[str, Field(max_length=1000)]


class NewAccount(Credentials):
    role: Role


class Doorkeeper:
    """Checks one password at a time, which also bounds the memory that Argon2 takes."""

    def __init__(self) -> None:
        self.lock, self.failures = Lock(), deque[tuple[float, str, str | None]](maxlen=10_000)

    def has_tried_enough(self, name: str, address: str | None) -> bool:
        recent = [failure for failure in self.failures if time.monotonic() - failure[0] < _TRIES_S]
        from_there = sum(failure[2] == address for failure in recent) if address else 0
        return sum(failure[1] == name for failure in recent) >= _TRIES or from_there >= 5 * _TRIES


@signing.get("/session")
def session(request: Request, visitor: Visitor) -> dict[str, Any]:
    """Who is asking, if anyone."""
    return {
        "account": visitor._asdict() if visitor else None,
        "signed_in": bool(visitor) and not hasattr(request.state, "unnamed"),
    }


@signing.post("/session", status_code=204)
def sign_in(given: Credentials, request: Request, response: Response, explorer: App) -> None:
    """Sign a browser in, with a cookie."""
    door, who = (
        request.app.state.doorkeeper,
        (accounts.normalised(given.name), client_address(request)),
    )
    with door.lock, explorer.reading() as connection:
        if door.has_tried_enough(*who):
            raise HTTPException(429, "Too many tries. Wait five minutes.")
        if not accounts.has_password(connection, given.name, given.password):
            door.failures.append((time.monotonic(), *who))
            raise HTTPException(401, "That name and password do not match.")
    with explorer.changing() as connection:
        token = accounts.new_token(connection, given.name, utc_now(), for_a_browser=True)
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(
        COOKIE, token, int(accounts.SESSION.total_seconds()), secure=secure, httponly=True, samesite="lax"
    )


@signing.delete("/session", status_code=204)
def sign_out(request: Request, response: Response, explorer: App, visitor: Visitor) -> None:
    """End this browser's session."""
    if visitor:
        with explorer.changing() as connection:
            accounts.end_token(connection, request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE)


@admin.get("/accounts")
def list_accounts(explorer: App) -> list[dict[str, str]]:
    """Every account, with its role."""
    with explorer.reading() as connection:
        return [account._asdict() for account in accounts.listed(connection)]


@admin.post("/accounts", status_code=204)
def put_account(given: NewAccount, explorer: App) -> None:
    """Add an account, or give it another role and password."""
    with explorer.changing() as connection:
        accounts.put(connection, given.name, given.role, given.password)
        _keep_an_admin(accounts.listed(connection))


@admin.delete("/accounts/{name}", status_code=204)
def remove_account(name: Text, explorer: App) -> None:
    """Remove an account, with its sessions and token."""
    with explorer.changing() as connection:
        accounts.remove(connection, name)
        _keep_an_admin(accounts.listed(connection))


@admin.post("/accounts/{name}/token")
def make_token(name: Text, explorer: App) -> dict[str, str]:
    """Make a token for a program, in place of the account's last. It is shown only now."""
    with explorer.changing() as connection:
        return {"token": accounts.new_token(connection, name, utc_now(), for_a_browser=False)}


def _keep_an_admin(left: list[accounts.Account]) -> None:
    if not any(account.role == "admin" for account in left):
        raise InputError("there must be an admin; add one first")
