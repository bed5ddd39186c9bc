"""What the installed agent's own user needs of the file system, and whether it has it."""

import os
import pwd
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from shoalwatch_agent.service.config import AgentConfig
from shoalwatch_agent.video.finding import list_below


class _User(NamedTuple):
    name: str
    group: int
    groups: list[int]


def _owner_of(stat: os.stat_result) -> _User:
    try:
        user = pwd.getpwuid(stat.st_uid)
    except KeyError:
        return _User(f"user {stat.st_uid}", stat.st_gid, [])
    return _User(user.pw_name, user.pw_gid, os.getgrouplist(user.pw_name, user.pw_gid))


def watched_paths(config: AgentConfig) -> list[Path]:
    return [camera.source.resolve() for camera in config.cameras if isinstance(camera.source, Path)]


@contextmanager
def as_the_service(config_file: Path) -> Iterator[str]:
    """Under sudo, act as the user who owns the configuration, which is how the installer leaves it. Gives its name."""
    owner = config_file.stat()
    if os.geteuid() != 0 or owner.st_uid == 0:
        yield "this user"
        return
    user = _owner_of(owner)
    own_group = os.getegid()
    own_groups = os.getgroups()
    os.setgroups(user.groups)
    os.setegid(user.group)
    os.seteuid(owner.st_uid)
    try:
        yield user.name
    finally:
        os.seteuid(0)
        os.setegid(own_group)
        os.setgroups(own_groups)


def why_unreadable(source: Path) -> str | None:
    """Of a watched folder with everything in it, or of a file."""
    try:
        files = [source]
        if source.is_dir():
            listing = list_below(source)
            if listing.unreadable:
                path = next(iter(listing.unreadable))
                return f"{path} ({listing.unreadable[path]})"
            files = list(listing.files)
        for file in files:
            file.open("rb").close()
    except OSError as error:
        return f"{error.filename} ({error.strerror})"
    return None


def nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def why_unwritable(folder: Path) -> str | None:
    """If it does not exist yet, of the folder in which it would be made."""
    try:
        with tempfile.TemporaryFile(dir=nearest_existing(folder)) as file:
            file.write(b"test")
    except OSError as error:
        return f"{folder} ({error.strerror})"
    return None
