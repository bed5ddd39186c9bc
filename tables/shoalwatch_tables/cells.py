"""Values as CSV cells that a spreadsheet will show as they are."""

from datetime import datetime

_FORMULA_STARTS = ("=", "+", "-", "@")


def cell(value: object) -> str:
    """A missing value is empty, never zero. Text that would run as a formula gets a leading apostrophe."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):  # The master keeps UTC.
        return value.isoformat(timespec="milliseconds" if value.microsecond else "seconds") + "Z"
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return str(value)
