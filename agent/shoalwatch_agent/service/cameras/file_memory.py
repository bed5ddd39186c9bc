"""What a camera remembers of the files that it has analysed, so that each piece of footage counts once."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, TypeAdapter

from shoalwatch_agent.files.footage import Kind
from shoalwatch_sync.edge.memory import Key, Notes
from shoalwatch_sync.edge.outbox import Outbox
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.records import Skipped

_FORGOTTEN_AFTER_S = 60.0  # Long enough to know a file again under a new name.

Claims = dict[str, str]
"""By a file's digest, the camera whose footage it was first. All of a device's cameras share it."""


class SizeAndTime(NamedTuple):
    size: int
    modified_ns: int


class Entry(BaseModel):
    """What is known of a file, or of a folder. An earlier release may have saved fewer of these fields."""

    stamp: SizeAndTime | None = None
    way: str | None = None
    """How it was analysed."""
    digest: str | None = None
    opening: str | None = None
    """The digest of its beginning, which stays the same while it grows."""
    source: str | None = None
    """The name that its clips go by."""
    path: str | None = None
    inode: int | None = None
    named: str | None = None
    """The time that its name or its folders give."""
    start: str | None = None
    seconds: float | None = None
    """How much of it was judged for alerts."""
    holds: Kind | None = None
    """The kind of footage that a folder has held."""
    skipped: Skipped | None = None

    @property
    def judged_s(self) -> float:
        return math.inf if self.seconds is None else self.seconds

    def may_have_grown_into(self, new: "Entry") -> bool:
        """Some ways of copying set the size first."""
        if not self.stamp or not new.stamp:
            return False
        return new.stamp.size >= self.stamp.size and not self.is_named_otherwise(new)

    def is_named_otherwise(self, other: "Entry") -> bool:
        return bool(self.named and other.named and self.named != other.named)


_FILES = Key("file", TypeAdapter(Entry), exclude_none=True)
"""By camera, and then by `key_of` a path."""


def key_of(path: Path) -> str:
    return digest_of(str(path.absolute()))


class FileMemory:
    def __init__(self, camera: str, outbox: Outbox, claims: Claims) -> None:
        self._files = _FILES.member(camera)
        self._camera = camera
        self._claims = claims
        self._entries: dict[str, Entry] = {}
        self._by_opening: defaultdict[str | None, set[str]] = defaultdict(set)
        self._missed_since_s: dict[str, float] = {}
        for key, entry in outbox.recall_members(self._files).items():
            self._put(key, entry)

    def of(self, path: Path) -> Entry:
        return self._entries.get(key_of(path)) or Entry()

    def remember(self, path: Path, entry: Entry) -> Notes:
        """Gives what is to be committed."""
        key = key_of(path)
        self._put(key, entry)
        return self._files.member(key).note(entry)

    def earlier_form(self, path: Path, new: Entry) -> Entry | None:
        """The entry of the same footage: as a copy, under another name, or before its file was finished."""
        own = self.of(path)
        alike = [self._entries[key] for key in self._by_opening[new.opening]]
        for old in sorted(alike, key=lambda old: (old is not own, old.named != new.named)):
            is_gone = old is not own and not (old.path and Path(old.path).exists())
            if old.digest == new.digest:
                # Two files that claim two times are two stretches of footage, even if they are alike to the byte.
                was_renamed = is_gone and old.stamp == new.stamp
                if old is own or was_renamed or not old.is_named_otherwise(new):
                    return old
            elif (old is own or (is_gone and old.inode == new.inode)) and old.may_have_grown_into(new):
                return old
        return None

    def source_for(self, new: Entry) -> str:
        """For footage that has no earlier form: its digest, unless other footage already goes by that."""
        assert new.digest
        is_taken = any(self._entries[key].source == new.digest for key in self._by_opening[new.opening])
        if not is_taken:
            owner = self._claims.setdefault(new.digest, self._camera)
            if owner == self._camera:
                return new.digest
        return digest_of([new.digest, self._camera, new.named])

    def forget_all_but(self, present: Iterable[Path]) -> Notes:
        """Forget the files that have been gone for a while. Gives what is to be committed."""
        now_s = time.monotonic()
        keys = set(map(key_of, present))
        gone = [key for key, entry in self._entries.items() if key not in keys and not entry.holds]
        self._missed_since_s = {key: self._missed_since_s.get(key, now_s) for key in gone}
        notes: Notes = {}
        for key in gone:
            if now_s - self._missed_since_s[key] >= _FORGOTTEN_AFTER_S:
                self._drop(key)
                notes |= self._files.member(key).forgotten()
        return notes

    def _put(self, key: str, entry: Entry) -> None:
        if key in self._entries:
            self._drop(key)
        self._entries[key] = entry
        if entry.digest:
            self._by_opening[entry.opening].add(key)
            if entry.source == entry.digest:
                self._claims.setdefault(entry.digest, self._camera)

    def _drop(self, key: str) -> None:
        entry = self._entries.pop(key)
        self._by_opening[entry.opening].discard(key)
        if not self._by_opening[entry.opening]:
            del self._by_opening[entry.opening]
            if entry.digest and self._claims.get(entry.digest) == self._camera:
                del self._claims[entry.digest]
