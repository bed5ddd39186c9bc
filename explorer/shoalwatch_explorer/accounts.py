"""Who may use the explorer. Only hashes of passwords and tokens are stored."""

import hashlib
import re
import secrets
from datetime import datetime, timedelta
from functools import cache
from typing import Literal, NamedTuple, get_args

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection, delete, select

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.master.rows import replace_rows
from shoalwatch_sync.master.tables import accounts, tokens

Role = Literal["viewer", "staff", "admin"]
SESSION = timedelta(days=30)
_SHORTEST_PASSWORD = 10
_HASHER = PasswordHasher()


class Account(NamedTuple):
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return get_args(Role).index(self.role) >= get_args(Role).index(role)


def listed(connection: Connection) -> list[Account]:
    return [
        Account(*row) for row in connection.execute(select(accounts.c.name, accounts.c.role).order_by(accounts.c.name))
    ]


def put(connection: Connection, name: str, role: Role, password: str) -> None:
    """Adding a name again changes its role and password, and ends its sessions and tokens."""
    if not re.fullmatch(r"\w[\w .@'-]{0,63}", name := normalised(name)):
        raise InputError("a name is up to 64 letters, digits, spaces and . @ ' - _")
    if not _SHORTEST_PASSWORD <= len(password) <= 1000:
        raise InputError(f"a password needs at least {_SHORTEST_PASSWORD} characters, and at most 1000")
    connection.execute(delete(tokens).filter_by(account=name))
    replace_rows(connection, accounts, [{"name": name, "role": role, "password_hash": _HASHER.hash(password)}])


def remove(connection: Connection, name: str) -> None:
    connection.execute(delete(tokens).filter_by(account=(name := _known(connection, name))))
    connection.execute(delete(accounts).filter_by(name=name))


def has_password(connection: Connection, name: str, password: str) -> bool:
    stored = connection.execute(select(accounts.c.password_hash).filter_by(name=normalised(name))).scalar()
    try:
        return _HASHER.verify(stored or _decoy(), password) and bool(stored)
    except VerificationError:
        return False


def new_token(connection: Connection, name: str, now: datetime, for_a_browser: bool) -> str:
    """An account has one token for programs at a time."""
    name, token = _known(connection, name), secrets.token_urlsafe(32)
    ended = tokens.c.expires < now if for_a_browser else (tokens.c.account == name) & tokens.c.expires.is_(None)
    connection.execute(delete(tokens).where(ended))
    connection.execute(
        tokens.insert().values(sha256=_hashed(token), account=name, expires=now + SESSION if for_a_browser else None)
    )
    return token


def end_token(connection: Connection, token: str) -> None:
    connection.execute(delete(tokens).filter_by(sha256=_hashed(token)))


def holder(connection: Connection, token: str, now: datetime) -> Account | None:
    query = select(accounts.c.name, accounts.c.role).join(tokens, tokens.c.account == accounts.c.name)
    row = connection.execute(
        query.where(tokens.c.sha256 == _hashed(token), tokens.c.expires.is_(None) | (tokens.c.expires > now))
    ).first()
    return Account(*row) if row else None


def normalised(name: str) -> str:
    """Phones capitalise what is typed, and add a space."""
    return name.strip().lower()


def _known(connection: Connection, name: str) -> str:
    if normalised(name) not in {account.name for account in listed(connection)}:
        raise InputError(f"there is no account called {name!r}")
    return normalised(name)


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


@cache
def _decoy() -> str:
    """So that an unknown name takes as long as a wrong password."""
    return _HASHER.hash(secrets.token_hex())
