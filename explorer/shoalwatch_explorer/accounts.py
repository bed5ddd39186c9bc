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
SESSION_LENGTH = timedelta(days=30)
LONGEST_PASSWORD = 1000

_ROLES_RISING = get_args(Role)
_SHORTEST_PASSWORD = 10
_NAME = re.compile(r"\w[\w .@'-]{0,63}")
_TOKEN_BYTES = 32
_HASHER = PasswordHasher()


class Account(NamedTuple):
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        """Whether it may do all that an account with this role may."""
        return _ROLES_RISING.index(self.role) >= _ROLES_RISING.index(role)


def listed(connection: Connection) -> list[Account]:
    query = select(accounts.c.name, accounts.c.role).order_by(accounts.c.name)
    return [Account(row.name, row.role) for row in connection.execute(query)]


def put(connection: Connection, name: str, role: Role, password: str) -> None:
    """Adding a name again changes its role and password, and ends its sessions and tokens."""
    name = normalised(name)
    if not _NAME.fullmatch(name):
        raise InputError("a name is up to 64 letters, digits, spaces and . @ ' - _")
    if not _SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise InputError(f"a password needs at least {_SHORTEST_PASSWORD} characters, and at most {LONGEST_PASSWORD}")
    connection.execute(delete(tokens).filter_by(account=name))
    replace_rows(connection, accounts, [{"name": name, "role": role, "password_hash": _HASHER.hash(password)}])


def remove(connection: Connection, name: str) -> None:
    name = _existing_name(connection, name)
    connection.execute(delete(tokens).filter_by(account=name))
    connection.execute(delete(accounts).filter_by(name=name))


def has_password(connection: Connection, name: str, password: str) -> bool:
    stored = connection.execute(select(accounts.c.password_hash).filter_by(name=normalised(name))).scalar()
    try:
        _HASHER.verify(stored or _decoy(), password)
    except VerificationError:
        return False
    return bool(stored)


def new_token(connection: Connection, name: str, now: datetime, for_a_browser: bool) -> str:
    """A browser's token expires. One for programs does not, but an account has only one of those at a time."""
    name = _existing_name(connection, name)
    if for_a_browser:
        expires = now + SESSION_LENGTH
        ended = tokens.c.expires < now
    else:
        expires = None
        ended = (tokens.c.account == name) & tokens.c.expires.is_(None)
    connection.execute(delete(tokens).where(ended))
    token = secrets.token_urlsafe(_TOKEN_BYTES)
    connection.execute(tokens.insert().values(sha256=_hashed(token), account=name, expires=expires))
    return token


def end_token(connection: Connection, token: str) -> None:
    connection.execute(delete(tokens).filter_by(sha256=_hashed(token)))


def holder(connection: Connection, token: str, now: datetime) -> Account | None:
    """The account that a token belongs to, unless it has expired."""
    is_valid = tokens.c.expires.is_(None) | (tokens.c.expires > now)
    query = (
        select(accounts.c.name, accounts.c.role)
        .join(tokens, tokens.c.account == accounts.c.name)
        .where(tokens.c.sha256 == _hashed(token), is_valid)
    )
    row = connection.execute(query).first()
    return Account(row.name, row.role) if row else None


def normalised(name: str) -> str:
    """Phones capitalise what is typed, and add a space."""
    return name.strip().lower()


def _existing_name(connection: Connection, name: str) -> str:
    if normalised(name) not in {account.name for account in listed(connection)}:
        raise InputError(f"there is no account called {name!r}")
    return normalised(name)


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


@cache
def _decoy() -> str:
    """A hash to check against, so that an unknown name takes as long as a wrong password."""
    return _HASHER.hash(secrets.token_hex())
