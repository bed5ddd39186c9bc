"""Which devices have been revoked, as a file beside the collector's configuration."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from shoalwatch_sync.records import Name

STANDINGS_FILE = "revoked.json"


class Standing(BaseModel):
    number: int
    """It rises with each change in the fleet, so that a collector applies each once."""
    revoked: bool
    """False once the name has been given to a replacement."""


STANDINGS = TypeAdapter(dict[Name, Standing])


def read_standings(path: Path) -> dict[str, Standing]:
    """Without the file, a revoked device is still locked out by the broker, and is then reported as silent."""
    try:
        return STANDINGS.validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return {}
