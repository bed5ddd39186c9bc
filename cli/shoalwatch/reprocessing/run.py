"""Handing videos or pictures to workers, and committing each one's results together with its state."""

import logging
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from distributed import KilledWorker, wait
from sqlalchemy import Engine

from shoalwatch.reprocessing.work import Recipe, analyse_file
from shoalwatch_agent.files.series import Still
from shoalwatch_agent.pipeline import Pipeline
from shoalwatch_agent.stills.pipeline import StillPipeline
from shoalwatch_models.bundle import BundleError
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.identities import digest_of
from shoalwatch_sync.master import jobs
from shoalwatch_sync.master.database import writing
from shoalwatch_sync.support.supervision import Every

log = logging.getLogger(__name__)

_ATTEMPTS = 3


class Reprocessing:
    def __init__(
        self,
        master: Engine,
        pipeline: Pipeline | StillPipeline,
        files: Sequence[Path | Still],
        device: str | None,
        start: datetime | None,
    ) -> None:
        self._master, self._pipeline, self._device = master, pipeline, device
        self._recipe = Recipe(pipeline.camera, pipeline.site, start, pipeline.analysis.id)
        self._files = {
            str(_path(file)).encode(errors="backslashreplace").decode(): file for file in map(_absolute, files)
        }
        self._attempts: Counter[str] = Counter()
        place = device, pipeline.deployment.id, str(start), *filter(None, [pipeline.site.date_order])
        stamps = {name: digest_of([place, _size_and_date(_path(file))]) for name, file in self._files.items()}
        with writing(master) as connection:
            self.waiting = deque(jobs.enlist(connection, pipeline.analysis, stamps))
        self.analysis = pipeline.analysis.id
        self.done_before = len(stamps) - len(self.waiting)

    def outcomes(self, client: Any) -> Iterator[tuple[str, str | None]]:
        """Each file as it ends, and why if it failed."""
        running: dict[Any, str] = {}
        threads, count_due = 0, Every(5)
        while self.waiting or running:
            if count_due() and not (threads := sum(client.nthreads().values())):
                log.warning("Waiting for workers")
            while self.waiting and self._has_room(running.values(), threads):
                name = self.waiting.popleft()
                running[self._hand_out(client, name)] = name
            with suppress(TimeoutError):
                for future in wait(list(running), timeout=5, return_when="FIRST_COMPLETED").done:
                    yield from self._take(running.pop(future), future)

    def _has_room(self, running: Collection[str], threads: int) -> bool:
        """A last attempt runs alone, so that a video that kills its worker takes no other down with it."""
        shared = self._attempts[self.waiting[0]] < _ATTEMPTS - 1 and all(self._attempts[n] < _ATTEMPTS for n in running)
        return not running or (shared and len(running) < 2 * threads)

    def _hand_out(self, client: Any, name: str) -> Any:
        self._attempts[name] += 1
        with writing(self._master) as connection:
            jobs.mark(connection, self._pipeline.analysis, name, "running")
        return client.submit(analyse_file, self._files[name], self._recipe, pure=False)

    def _take(self, name: str, future: Any) -> Iterator[tuple[str, str | None]]:
        analysis, reason = self._pipeline.analysis, None
        try:
            made = future.result()
        except Exception as error:  # Whatever it was, the other videos must still be done.
            final = isinstance(error, InputError | BundleError)
            reason = "its worker died" if isinstance(error, KilledWorker) else str(error) if final else repr(error)
            reason = reason.encode(errors="replace").decode().removeprefix(f"{name}: ")
            again = not final and self._attempts[name] < _ATTEMPTS
            with writing(self._master) as connection:
                jobs.mark(connection, analysis, name, "waiting" if again else "failed", reason=reason)
            if again:
                self.waiting.append(name)
                return
        else:
            with writing(self._master) as connection:
                device = jobs.store(connection, self._device, analysis, self._pipeline.deployment, made)
                jobs.mark(connection, analysis, name, "done", reason=None, device=device)
        yield name, reason


def _absolute(file: Path | Still) -> Path | Still:
    """A worker may have been started in another folder."""
    if not isinstance(file, Still):
        return file.resolve()
    folder = file.path.parent.resolve()  # A picture that is a link keeps its own name, which gives its time.
    return file._replace(path=folder / file.path.name, first=folder / file.first.name)


def _path(file: Path | Still) -> Path:
    return file.path if isinstance(file, Still) else file


def _size_and_date(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):  # A worker will say what is wrong with it.
        return (stat := path.stat()).st_size, stat.st_mtime_ns
    return None
