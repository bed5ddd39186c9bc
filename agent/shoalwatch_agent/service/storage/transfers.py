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

from shoalwatch_agent.service.storage.evidence import BOXES, CROPS, SOURCE, VIDEO, Evidence
from shoalwatch_agent.video.excerpt import copy_excerpt
from shoalwatch_agent.video.files import VideoError
from shoalwatch_agent.video.isolation import Decoders
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.records import Report
from shoalwatch_sync.wire.orders import CHUNK_BYTES, LARGEST_FILE_BYTES, Chunk, ChunkHead, Fetch
from shoalwatch_sync.wire.saved_clip import SavedClip

_SHORTEST_WAIT_S, _LONGEST_WAIT_S = 3.0, 120.0
_MOST_UPLOADS = 20


@dataclass
class Download:
    order: str
    path: Path
    size: int

    @property
    def offset(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0


@dataclass
class _Upload:
    prepared: Future[tuple[Path, int, str]]
    offset: int | None = None
    """Unknown until the collector has said."""


class Transfers:
    def __init__(self, evidence: Evidence, publish: Callable[[bytes], None], report: Callable[[Report], None]) -> None:
        self._evidence, self._publish, self._report = evidence, publish, report
        self._uploads: dict[str, _Upload] = {}
        self._preparer = ThreadPoolExecutor(1, "evidence")
        self._asked: tuple[str, float] | None = None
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
        elif upload := self._uploads.get(head.order):
            if head.offset == upload.offset:  # The answer to a repeat. Acting on it would double every later chunk.
                return
            upload.offset = head.offset
        if self._asked and self._asked[0] == head.order:
            self._wait_s = min(max(3 * (time.monotonic() - self._asked[1]), _SHORTEST_WAIT_S), _LONGEST_WAIT_S)
            self._asked = None

    def send(self, download: Download | None, link_is_idle: bool) -> None:
        if self._asked and time.monotonic() - self._asked[1] < self._wait_s:
            return
        if download and download.offset < download.size:
            chunk: Chunk | None = Chunk(ChunkHead(order=download.order, offset=download.offset))
        else:
            chunk = self._next_upload() if link_is_idle else None
        if chunk:
            if self._asked:
                self._wait_s = min(2 * self._wait_s, _LONGEST_WAIT_S)
                if self._wait_s == _LONGEST_WAIT_S:  # If the centre still wants it, it will ask again.
                    self._uploads.pop(self._asked[0], None)
            self._asked = chunk.head.order, time.monotonic()
            self._publish(chunk.packed())

    def _next_upload(self) -> Chunk | None:
        """The smallest first, so that crops do not wait for a video."""
        ready = {order: upload for order, upload in self._uploads.items() if upload.prepared.done()}
        for order in sorted(
            ready, key=lambda order: 0 if (made := ready[order].prepared).exception() else made.result()[1]
        ):
            offset = ready[order].offset
            try:
                path, size, sha256 = ready[order].prepared.result()
                if offset != size:
                    with path.open("rb") as file:
                        file.seek(offset or 0)
                        data = b"" if offset is None else file.read(min(CHUNK_BYTES, size - offset))
                    return Chunk(ChunkHead(order=order, offset=offset or 0, size=size, sha256=sha256), data)
            except Exception as error:  # Whatever went wrong with one file, the agent must go on.
                detail = str(error) if isinstance(error, InputError) else "the device no longer has it"
                self._report(Report(id=order, state="unavailable", detail=detail[:1000]))
            del self._uploads[order]
        return None

    def _prepare(self, fetch: Fetch) -> tuple[Path, int, str]:
        endings = {"video": VIDEO, "boxes": [f"_{fetch.analysis}{BOXES}"], "crops": [f"_{fetch.analysis}{CROPS}"]}
        path = self._evidence.find(fetch.clip, *endings[fetch.what])
        if not path and fetch.what == "video" and (pointer := self._evidence.find(fetch.clip, SOURCE)):
            source, path = json.loads(pointer.read_text()), self._evidence.new_path(fetch.clip, VIDEO[0])
            with closing(Decoders()) as decoders:
                decoders.result(
                    copy_excerpt, Path(source["path"]), source["fps"], SavedClip.model_validate(source["clip"]), path
                )
        if not path:
            raise FileNotFoundError
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise VideoError("it is past the limit of 2 GB")
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
            return path, file.tell(), digest.hexdigest()
