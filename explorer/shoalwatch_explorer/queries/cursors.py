"""Places in a long answer, as text that a client hands back."""

import base64
import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, literal, tuple_

from shoalwatch_sync.errors import InputError

_TOO_LARGE = 2**62  # Safely within the 64 bits of a database's integer.


def to_cursor(values: Sequence[Any]) -> str:
    text = json.dumps(list(values), default=datetime.isoformat)
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def from_cursor(cursor: str, kinds: Sequence[type]) -> list[Any]:
    """`kinds` are the types of the values that it should hold."""
    try:
        values = json.loads(base64.urlsafe_b64decode(cursor + "=="))
        return [_checked(value, kind) for value, kind in zip(values, kinds, strict=True)]
    except (ValueError, TypeError, RecursionError):
        raise InputError("this cursor did not come from this kind of request") from None


def _checked(value: Any, kind: type) -> Any:
    """Raises ValueError for a value of another kind, or one that a database would refuse."""
    value = TypeAdapter(kind).validate_python(value)
    if isinstance(value, int) and abs(value) >= _TOO_LARGE:
        raise ValueError("too large")
    if b"\0" in str(value).encode():
        raise ValueError("a null character")
    return value


def after(columns: Sequence[ColumnElement[Any]], values: Sequence[Any]) -> ColumnElement[bool]:
    """Whether a row comes after these values, in the order of these columns."""
    place = [literal(value, column.type) for column, value in zip(columns, values, strict=True)]
    return tuple_(*columns) > tuple_(*place)
