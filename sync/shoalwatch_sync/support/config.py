"""Reading TOML configurations, with errors that name the key and the nearest valid one."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import NAME_PATTERN
from shoalwatch_sync.support.credentials import holds_credentials, redacted
from shoalwatch_sync.support.saved_text import read_text

_MOST_PROBLEMS = 5
_LONGEST_QUOTE = 40
_MISSPELLING_SIMILARITY = 0.8
_LEFT_BY_PASTING = {
    "[\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]": "a no-break space; type an ordinary one",
    "[\N{LEFT SINGLE QUOTATION MARK}-\N{DOUBLE LOW-9 QUOTATION MARK}]": "curly quotation marks; type straight ones",
    "```": "a code fence; delete it",
}
"""By pattern, what text brings along from a web page or a word processor, and TOML does not allow."""


class Section(BaseModel):
    model_config = ConfigDict(
        defer_build=True, frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True
    )
    guarded_by_themselves: ClassVar[tuple[str, ...]] = ()
    """Settings whose own validators keep a secret from being repeated."""

    @field_validator("*", mode="before")
    @classmethod
    def _choice_in_any_case(cls, value: Any, info: ValidationInfo) -> Any:
        kind = cls.model_fields[info.field_name or ""].annotation
        is_choice = any(get_origin(option) is Literal for option in (kind, *get_args(kind)))
        return value.strip().lower() if is_choice and isinstance(value, str) else value

    @field_validator("*", mode="before")
    @classmethod
    def _no_misplaced_secret(cls, value: Any, info: ValidationInfo) -> Any:
        """Any other setting may be repeated in a message, a record or a log."""
        name = info.field_name or ""
        kind = cls.model_fields[name].annotation
        is_for_secrets = SecretStr in (kind, *get_args(kind)) or name in cls.guarded_by_themselves
        texts = value if isinstance(value, list) else [value]
        if not is_for_secrets and any(isinstance(text, str) and holds_credentials(text) for text in texts):
            raise ValueError("this seems to hold a password or a key, which does not belong in this setting")
        return value


def beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or Path()) / path.expanduser()


ConfigPath = Annotated[Path, AfterValidator(beside_the_file)]
"""A relative path starts at the configuration's folder, wherever the command is run."""

Settings = TypeVar("Settings", bound=Section)
_Location = tuple[int | str, ...]


def read_config(
    path: Path, kind: type[Settings], overrides: dict[str, dict[str, Any]] | None = None, folder: Path | None = None
) -> Settings:
    """`overrides` are settings from the command line, by section. Relative paths start at `folder`, if given."""
    text = read_text(path, largest_mb=1)
    try:
        values = _lowered(tomllib.loads(text), path)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {redacted(str(error))}{_pasting_hint(text, str(error))}") from None
    for name, section in (overrides or {}).items():
        if isinstance(values.setdefault(name, {}), dict):
            values[name] |= section
    return validated(kind, values, str(path), folder or path.parent)


def _pasting_hint(text: str, complaint: str) -> str:
    """The line at fault is never repeated, since it may hold a password."""
    place = re.search(r"at line (\d+)", complaint)
    if place:
        line = text.split("\n")[int(place[1]) - 1]
        for pattern, advice in _LEFT_BY_PASTING.items():
            if re.search(pattern, line):
                return f". That line holds {advice}"
    return ""


def _lowered(value: Any, path: Path) -> Any:
    """With every key in lower case."""
    if isinstance(value, list):
        return [_lowered(entry, path) for entry in value]
    if not isinstance(value, dict):
        return value
    lowered = {}
    for key, entry in value.items():
        if key.lower() in lowered:
            raise InputError(f"{path}: {redacted(key.lower())} is given twice")
        lowered[key.lower()] = _lowered(entry, path)
    return lowered


def validated(kind: type[Settings], values: dict[str, Any], where: str, folder: Path | None = None) -> Settings:
    try:
        return kind.model_validate(values, context=folder)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, so it is told first.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        # So does a list whose only entry is wrong, as an empty one.
        problems = [problem for problem in problems if problem["type"] != "too_short"] or problems
        explained = "; ".join(_explain(kind, problem) for problem in problems[:_MOST_PROBLEMS])
        raise InputError(f"{where}: {explained}") from None


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.0) -> str | None:
    by_lower = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[matches[0]] if matches else None


def _explain(kind: type[Section], problem: ErrorDetails) -> str:
    key = _as_written(problem["loc"])
    match problem["type"]:
        case "extra_forbidden":
            return f"{key} is not a setting; the nearest valid one is {_setting_meant(kind, problem['loc'])}"
        case "tuple_type" if isinstance(problem["input"], dict):
            return f"{key} needs a line [[{key}]], with double brackets, above its settings and its sections"
        case "tuple_type":
            return f"{key} should be a list, in square brackets"
        case "missing":
            return f"{key} is missing"
        case "literal_error":
            expected = problem["ctx"]["expected"]
            given = str(problem["input"])[:_LONGEST_QUOTE]
            meant = nearest(given, re.findall("'([^']*)'", expected))
            return f"{key} should be {expected}; the nearest to {given!r} is {meant!r}"
        case "string_pattern_mismatch" if problem["ctx"]["pattern"] == NAME_PATTERN:
            return f"{key} should be up to 64 letters, digits, dots, dashes or underscores"
    return f"{key}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": ")


def _as_written(location: _Location) -> str:
    """Such as `cameras[1].source`. The entries of a list count from 1."""
    key = ""
    for part in location:
        if isinstance(part, int):
            key += f"[{part + 1}]"
        else:
            key += f".{redacted(part)}"
    return key.lstrip(".")


def _setting_meant(kind: type[Section], location: _Location) -> str | None:
    """A setting beside it that is spelt much the same, or else one of its very name in another section."""
    section = [part for part in location[:-1] if isinstance(part, str)]
    word = str(location[-1])
    keys = list(keys_of(kind))
    siblings = [path[-1] for path in keys if path[:-1] == section]
    misspelt = nearest(word, siblings, _MISSPELLING_SIMILARITY)
    if misspelt:
        return misspelt
    for path in keys:
        if path[-1] == word:
            return ".".join(path)
    return nearest(word, siblings)


def keys_of(annotation: Any) -> Iterator[list[str]]:
    """The path of every setting that a type holds, at any depth."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        for name, field in annotation.model_fields.items():
            yield [name]
            yield from ([name, *rest] for rest in keys_of(field.annotation))
    for argument in get_args(annotation):
        yield from keys_of(argument)
