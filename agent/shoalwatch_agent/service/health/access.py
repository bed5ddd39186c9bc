"""What the installed agent's own user needs of the file system, and whether it has it."""

import os
import pwd
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from shoalwatch_agent.service.config import AgentConfig
from shoalwatch_agent.video.finding import list_below


def watched_paths(config: AgentConfig) -> list[Path]:
    return [camera.source.resolve() for camera in config.cameras if isinstance(camera.source, Path)]


@contextmanager
def as_the_service(config_file: Path) -> Iterator[str]:
    """Under sudo, act as the user who owns the configuration, which is how the installer leaves it. Gives its name."""
    owner = config_file.stat()
    if os.geteuid() != 0 or owner.st_uid == 0:
        yield "this user"
        return
    name, group, groups = f"user {owner.st_uid}", owner.st_gid, []
    with suppress(KeyError):
        user = pwd.getpwuid(owner.st_uid)
        name, group, groups = user.pw_name, user.pw_gid, os.getgrouplist(user.pw_name, user.pw_gid)
    own_group, own_groups = os.getegid(), os.getgroups()
    os.setgroups(groups)
    os.setegid(group)
    os.seteuid(owner.st_uid)
    try:
        yield name
    finally:
        os.seteuid(0)
        os.setegid(own_group)
        os.setgroups(own_groups)


def why_unreadable(source: Path) -> str | None:
    """Of a watched folder with everything in it, or of a file."""
    try:
        listing = list_below(source) if source.is_dir() else None
        for path, reason in listing.unreadable.items() if listing else ():
            return f"{path} ({reason})"
        for file in listing.files if listing else [source]:
            file.open("rb").close()
    except OSError as error:
        return f"{error.filename} ({error.strerror})"
    return None


def why_unwritable(folder: Path) -> str | None:
    """If it does not exist yet, of the folder in which it would be made."""
    try:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        with tempfile.TemporaryFile(dir=existing) as file:
            file.write(b"test")
    except OSError as error:
        return f"{folder} ({error.strerror})"
    return None
