"""What a device remembers between runs. It is stored as JSON, in the same transaction as the records it goes with."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import JsonValue, TypeAdapter

Value = TypeVar("Value")

Notes = dict[str, JsonValue]
"""Changes to the memory, by name, as `Key.note` makes them. None forgets what was stored under a name."""


@dataclass(frozen=True)
class Key(Generic[Value]):
    """The name and the type of one remembered thing. Both are stored, so a change must still read what is there."""

    name: str
    adapter: TypeAdapter[Value]
    exclude_none: bool = False

    def note(self, value: Value) -> Notes:
        return {self.name: self.adapter.dump_python(value, mode="json", exclude_none=self.exclude_none)}

    def forgotten(self) -> Notes:
        return {self.name: None}

    def member(self, suffix: str) -> "Key[Value]":
        """Where a key stands for a family, such as one thing for each camera, this is the key of one of them."""
        return Key(f"{self.name} {suffix}", self.adapter, self.exclude_none)


EPOCH = Key("epoch", TypeAdapter(str))
"""A random name for this database, so that a new database's sequence numbers are not taken for an old one's."""

GENERATION = Key("generation", TypeAdapter(str))
"""The name of the master that answered last."""

MARK = Key("mark", TypeAdapter(int))
"""How many of this device's batches that master has said it has committed."""

RUNNING_S = Key("running_s", TypeAdapter(float))
"""How long agents have had this database open, in all."""

ACCEPTED_NORMALS = Key("accepted normals", TypeAdapter(dict[str, str]))
"""By camera, a token that changes each time that staff accept the tank as it is."""
