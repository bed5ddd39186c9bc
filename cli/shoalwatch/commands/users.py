import getpass
import sys
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option, Typer

from shoalwatch import options
from shoalwatch.changing import changing
from shoalwatch.console import print_table
from shoalwatch_sync.errors import InputError

app = Typer(name="users", help="Say who may use the explorer.")

Name = Annotated[str, Argument(help="The account's name.")]


class Role(StrEnum):
    viewer = "viewer"
    staff = "staff"
    admin = "admin"


@app.command()
def add(name: Name, db: options.Database, role: Annotated[Role, Option(help="What it may do.")] = Role.viewer) -> None:
    """Add an account, or change one. The password is asked for, or read from standard input."""
    from shoalwatch_explorer import accounts

    password = _read_password()
    with changing(db) as connection:
        accounts.put(connection, name, role.value, password)
    print(f"{name} can sign in as {role.value}. From now on everyone must, even on loopback.")


def _read_password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass.getpass()
    if getpass.getpass("Again: ") != password:
        raise InputError("the two passwords differ")
    return password


@app.command()
def remove(name: Name, db: options.Database) -> None:
    """Remove an account, with its sessions and token."""
    from shoalwatch_explorer import accounts

    with changing(db) as connection:
        accounts.remove(connection, name)


@app.command()
def token(name: Name, db: options.Database) -> None:
    """Print a token with which a program can act as this account. Its last one stops working."""
    from shoalwatch_explorer import accounts
    from shoalwatch_sync.master.database import utc_now

    with changing(db) as connection:
        made = accounts.new_token(connection, name, utc_now(), for_a_browser=False)
    print(made)


@app.command("list")
def list_accounts(db: options.Database) -> None:
    """Show every account."""
    from shoalwatch_explorer import accounts
    from shoalwatch_sync.master.database import open_master

    with open_master(db, write=False).connect() as connection:
        print_table(["Name", "Role"], accounts.listed(connection), text_columns=(0, 1))
