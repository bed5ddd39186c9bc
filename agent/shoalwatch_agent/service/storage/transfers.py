"""Files to and from the centre, one chunk at a time, so that alerts and records never wait behind them.

The receiver says how much it has, so a transfer resumes after any break, and after a restart at either end.
"""

import hashlib
import json
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from shoalwatch_agent.service.storage.evidence import Evidence, VideoSource
from shoalwatch_agent.service.storage.evidence_files import BOXES, CROPS, SOURCE, VIDEO
from shoalwatch_agent.video.excerpt import copy_excerpt
from shoalwatch_agent.video.files import VideoError
from shoalwatch_agent.video.isolation import Decoders
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import Report
from shoalwatch_sync.wire.orders import CHUNK_BYTES, LARGEST_FILE_BYTES, Chunk, ChunkHead, Fetch

_SHORTEST_WAIT_S = 3.0
_LONGEST_WAIT_S = 120.0
_WAIT_IN_ROUND_TRIPS = 3
_LONGEST_DETAIL = 1000
_MOST_UPLOADS = 20


@dataclass
class Download:
    order: str
    path: Path
    size: int

    @property
    def offset(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0


class _File(NamedTuple):
    path: Path
    size: int
    sha256: str


@dataclass
class _Upload:
    file: Future[_File]
    offset: int | None = None
    """Unknown until the collector has said."""

    @property
    def size(self) -> int:
        """Once the file is prepared. It is 0 if that failed."""
        return 0 if self.file.exception() else self.file.result().size

    def next_chunk(self, order: str) -> Chunk | None:
        """None once the collector has it all. A chunk without data asks how much it has."""
        file = self.file.result()
        if self.offset == file.size:
            return None
        data = b""
        with file.path.open("rb") as content:
            if self.offset is not None:
                content.seek(self.offset)
                data = content.read(min(CHUNK_BYTES, file.size - self.offset))
        return Chunk(ChunkHead(order=order, offset=self.offset or 0, size=file.size, sha256=file.sha256), data)


class _Unanswered(NamedTuple):
    order: str
    sent_s: float


class Transfers:
    def __init__(self, evidence: Evidence, publish: Callable[[bytes], None], report: Callable[[Report], None]) -> None:
        self._evidence = evidence
        self._publish = publish
        self._report = report
        self._uploads: dict[str, _Upload] = {}
        self._preparer = ThreadPoolExecutor(max_workers=1, thread_name_prefix="evidence")
        self._unanswered: _Unanswered | None = None
        self._wait_s = _SHORTEST_WAIT_S

    def close(self) -> None:
        self._preparer.shutdown(wait=False, cancel_futures=True)

    def upload(self, order: str, fetch: Fetch) -> None:
        if order not in self._uploads and len(self._uploads) < _MOST_UPLOADS:
            self._uploads[order] = _Upload(self._preparer.submit(self._prepare, fetch))

    def hear(self, chunk: Chunk, download: Download | None) -> None:
        head = chunk.head
        if download and download.order == head.order:
            if not chunk.data or head.offset != download.offset:
                return
            with download.path.open("ab") as file:
                file.write(chunk.data[: download.size - head.offset])
        elif head.order in self._uploads:
            upload = self._uploads[head.order]
            if head.offset == upload.offset:  # The answer to a repeat. Acting on it would double every later chunk.
                return
            upload.offset = head.offset
        if self._unanswered and self._unanswered.order == head.order:
            took_s = time.monotonic() - self._unanswered.sent_s
            self._wait_s = min(max(_WAIT_IN_ROUND_TRIPS * took_s, _SHORTEST_WAIT_S), _LONGEST_WAIT_S)
            self._unanswered = None

    def send(self, download: Download | None, link_is_idle: bool) -> None:
        if self._unanswered and time.monotonic() - self._unanswered.sent_s < self._wait_s:
            return
        chunk = None
        if download and download.offset < download.size:
            chunk = Chunk(ChunkHead(order=download.order, offset=download.offset))
        elif link_is_idle:
            chunk = self._next_upload()
        if not chunk:
            return
        if self._unanswered:
            self._wait_s = min(2 * self._wait_s, _LONGEST_WAIT_S)
            if self._wait_s == _LONGEST_WAIT_S:  # If the centre still wants it, it will ask again.
                self._uploads.pop(self._unanswered.order, None)
        self._unanswered = _Unanswered(chunk.head.order, time.monotonic())
        self._publish(chunk.packed())

    def _next_upload(self) -> Chunk | None:
        """The smallest goes first, so that crops do not wait for a video."""
        prepared = [order for order, upload in self._uploads.items() if upload.file.done()]
        for order in sorted(prepared, key=lambda order: self._uploads[order].size):
            try:
                chunk = self._uploads[order].next_chunk(order)
                if chunk:
                    return chunk
            except Exception as error:  # Whatever went wrong with one file, the agent must go on.
                detail = str(error) if isinstance(error, InputError) else "the device no longer has it"
                self._report(Report(id=order, state="unavailable", detail=detail[:_LONGEST_DETAIL]))
            del self._uploads[order]
        return None

    def _prepare(self, fetch: Fetch) -> _File:
        if fetch.what == "video":
            path = self._evidence.find(fetch.clip, *VIDEO) or self._copy_from_its_source(fetch.clip)
        else:
            suffix = BOXES if fetch.what == "boxes" else CROPS
            path = self._evidence.find(fetch.clip, f"_{fetch.analysis}{suffix}")
        if not path:
            raise FileNotFoundError
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise VideoError("it is past the limit of 2 GB")
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
            return _File(path, file.tell(), digest.hexdigest())

    def _copy_from_its_source(self, clip: str) -> Path | None:
        pointer = self._evidence.find(clip, SOURCE)
        if not pointer:
            return None
        source = VideoSource.model_validate(json.loads(pointer.read_text()))
        path = self._evidence.new_path(clip, ".mp4")
        with closing(Decoders()) as decoders:
            decoders.result(copy_excerpt, Path(source.path), source.fps, source.clip, path)
        return path
