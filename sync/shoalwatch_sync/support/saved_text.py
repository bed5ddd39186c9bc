"""Text files, as the programs that people use save them."""

from pathlib import Path

from charset_normalizer import from_bytes

from shoalwatch_sync.errors import InputError


def as_text(content: bytes, name: object) -> str:
    """`name` is for the error."""
    best = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if best is None:
        raise InputError(f"{name}: not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return str(best)


def read_text(path: Path, largest_mb: int = 200) -> str:
    largest_bytes = largest_mb * 1000**2
    try:
        with path.open("rb") as file:
            expected_bytes = path.stat().st_size or largest_bytes  # A pipe has no size.
            content = file.read(min(expected_bytes, largest_bytes) + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > largest_bytes:
        raise InputError(f"{path}: past the limit of {largest_mb} MB for this kind of file")
    return as_text(content, path)
