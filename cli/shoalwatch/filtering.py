"""Filters from the command line."""

from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from shoalwatch_explorer.filters import SINGLE, Filters
from shoalwatch_explorer.queries.known import check_names
from shoalwatch_sync.errors import InputError


def checked_filters(connection: Connection, **given: Any) -> Filters:
    """An option that takes one value may come as the list of those that were given."""
    values = {}
    for name, value in given.items():
        if value is None or value == []:
            continue
        values[name] = _only(name, value) if name in SINGLE and isinstance(value, list) else value
    try:
        filters = Filters(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"--{first['loc'][0]}: {first['msg']}") from None
    check_names(connection, filters)
    return filters


def _only(option: str, values: list[Any]) -> Any:
    if len(set(values)) > 1:
        raise InputError(f"--{option} takes one value, and was given {len(values)}")
    return values[0]
