"""Routes for signing in, and for looking after accounts."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel, Field

from shoalwatch_explorer import accounts
from shoalwatch_explorer.accounts import Role
from shoalwatch_explorer.web.context import App, Explorer
from shoalwatch_explorer.web.visitors import COOKIE, UNNAMED, Visitor, at_least, client_address
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.database import utc_now
from shoalwatch_sync.records import Text

signing = APIRouter(tags=["Access"])
admin = APIRouter(tags=["Access"], dependencies=[Depends(at_least("admin"))])


class Credentials(BaseModel):
    name: Text
    password: Annotated[str, Field(max_length=accounts.LONGEST_PASSWORD)]


class NewAccount(Credentials):
    role: Role


@signing.get("/session")
def session(visitor: Visitor) -> dict[str, Any]:
    """Who is asking, if anyone."""
    return {
        "account": visitor._asdict() if visitor else None,
        "signed_in": visitor is not None and visitor is not UNNAMED,
    }


@signing.post("/session", status_code=204)
def sign_in(given: Credentials, request: Request, response: Response, explorer: App) -> None:
    """Sign a browser in, with a cookie."""
    _check_password(explorer, given, client_address(request))
    with explorer.changing() as connection:
        token = accounts.new_token(connection, given.name, utc_now(), for_a_browser=True)
    response.set_cookie(
        COOKIE,
        token,
        max_age=int(accounts.SESSION_LENGTH.total_seconds()),
        secure="https" in (request.url.scheme, request.headers.get("x-forwarded-proto")),
        httponly=True,
        samesite="lax",
    )


def _check_password(explorer: Explorer, given: Credentials, address: str | None) -> None:
    name = accounts.normalised(given.name)
    with explorer.guesses.lock, explorer.reading() as connection:
        if explorer.guesses.has_tried_enough(name, address):
            raise HTTPException(429, "Too many tries. Wait five minutes.")
        if not accounts.has_password(connection, name, given.password):
            explorer.guesses.note_failure(name, address)
            raise HTTPException(401, "That name and password do not match.")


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
