"""The files of a folder or of a zip, read alike."""

import zipfile
import zlib
from pathlib import Path, PurePath, PurePosixPath

from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.saved_text import as_text

LARGEST_FILE_MB = 500
HIDDEN_STARTS = (".", "__MACOSX", "@eaDir", "lost+found", "$RECYCLE.BIN", "System Volume Information", "#recycle")
"""Of the names of hidden files, and of what systems leave beside their users' files."""
_MOST_GROWTH = 100  # Pictures hardly grow when unpacked, and labels about tenfold.
_HARMLESS_MB = 100
# RuntimeError stands for a password, or for an unknown method of packing.
_UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


def is_hidden(name: PurePath) -> bool:
    return any(part.startswith(HIDDEN_STARTS) for part in name.parts)


class Archive:
    """`names` are sorted, relative, and without hidden files. Nothing is unpacked until it is read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._zip: zipfile.ZipFile | None = None
        self._members: dict[PurePosixPath, zipfile.ZipInfo] = {}
        try:
            if path.is_dir():
                names = [PurePosixPath(file.relative_to(path)) for file in path.rglob("*") if file.is_file()]
            else:
                self._zip = zipfile.ZipFile(path)
                self._members = {as_name(one.filename): one for one in self._zip.infolist() if not one.is_dir()}
                self._refuse_bomb()
                names = list(self._members)
        except _UNREADABLE as error:
            raise InputError(f"{path}: not a readable folder or zip file ({error})") from None
        self.names = sorted(name for name in names if not is_hidden(name))

    def where(self, name: PurePosixPath) -> str:
        """For messages."""
        return str(self.path / name)

    def read(self, name: PurePosixPath) -> bytes:
        try:
            size = self._members[name].file_size if self._zip else (self.path / name).stat().st_size
            if size > LARGEST_FILE_MB * 1e6:
                raise InputError(f"{self.where(name)}: past the limit of {LARGEST_FILE_MB} MB for one file")
            file = self._zip.open(self._members[name]) if self._zip else (self.path / name).open("rb")
            with file:
                return file.read(size)  # No more than was stated, whatever the packed data would grow to.
        except _UNREADABLE as error:
            raise InputError(f"{self.where(name)}: cannot be read ({error})") from None

    def text(self, name: PurePosixPath) -> str:
        return as_text(self.read(name), self.where(name))

    def unpack(self, folder: Path) -> None:
        """No name leads out of `folder`, since one with `..` in it counts as hidden."""
        for name in self.names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(self.read(name))

    def _refuse_bomb(self) -> None:
        unpacked = sum(member.file_size for member in self._members.values())
        if unpacked > max(_MOST_GROWTH * self.path.stat().st_size, _HARMLESS_MB * 1e6):
            raise InputError(
                f"{self.path}: it would unpack to {unpacked / 1e6:.0f} MB, past the limit of {_MOST_GROWTH} times "
                "its size; if you trust it, unpack it and give the folder"
            )


def as_name(written: str) -> PurePosixPath:
    """From a path with either kind of slash."""
    return PurePosixPath(written.replace("\\", "/").lstrip("/"))
