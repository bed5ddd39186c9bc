"""Places in a long answer, as text that a client hands back."""

import base64
import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, literal, tuple_

from shoalwatch_sync.errors import InputError


def to_cursor(values: Sequence[Any]) -> str:
    return base64.urlsafe_b64encode(json.dumps(list(values), default=datetime.isoformat).encode()).decode().rstrip("=")


def from_cursor(cursor: str, kinds: Sequence[type]) -> list[Any]:
    try:
        values = json.loads(base64.urlsafe_b64decode(cursor + "=="))
        found: list[Any] = [TypeAdapter(kind).validate_python(value) for kind, value in zip(kinds, values, strict=True)]
        if any(abs(value) >= 2**62 if isinstance(value, int) else b"\0" in str(value).encode() for value in found):
            raise ValueError
    except (ValueError, TypeError, RecursionError):
        raise InputError("this cursor did not come from this kind of request") from None
    return found


def after(columns: Sequence[ColumnElement[Any]], values: Sequence[Any]) -> ColumnElement[bool]:
    return tuple_(*columns) > tuple_(
        *(literal(value, column.type) for column, value in zip(columns, values, strict=True))
    )
