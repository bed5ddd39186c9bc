"""Filters from the command line."""

from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from shoalwatch_explorer.filters import SINGLE, Filters
from shoalwatch_explorer.queries.known import check_names
from shoalwatch_sync.errors import InputError


def checked_filters(connection: Connection, **given: Any) -> Filters:
    """An option that takes one value may come as the list of those that were given."""
    values = {name: value for name, value in given.items() if value is not None and value != []}
    for name in SINGLE & values.keys():
        if isinstance(values[name], list):
            if len(set(values[name])) > 1:
                raise InputError(f"--{name} takes one value, and was given {len(values[name])}")
            values[name] = values[name][0]
    try:
        filters = Filters(**values)
    except ValidationError as error:
        raise InputError(f"--{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from None
    check_names(connection, filters)
    return filters
