"""Handing videos or pictures to workers, and committing each one's results together with its state."""

import logging
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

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
_FILES_A_THREAD = 2
_RECOUNT_WORKERS_S = 5


class Outcome(NamedTuple):
    file: str
    failure: str | None
    """Why it failed, if it did."""


class Reprocessing:
    def __init__(
        self,
        master: Engine,
        pipeline: Pipeline | StillPipeline,
        files: Sequence[Path | Still],
        *,
        device: str | None,
        start: datetime | None,
    ) -> None:
        self._master = master
        self._pipeline = pipeline
        self._device = device
        self._recipe = Recipe(pipeline.camera, pipeline.site, start, pipeline.analysis.id)
        self._files = {_job_name(file): file for file in map(_absolute, files)}
        self._attempts: Counter[str] = Counter()
        with writing(master) as connection:
            self.waiting = deque(jobs.enlist(connection, pipeline.analysis, self._stamps()))
        self.analysis = pipeline.analysis.id
        self.done_before = len(self._files) - len(self.waiting)

    def outcomes(self, client: Any) -> Iterator[Outcome]:
        """Each file as it ends. `client` is Dask's."""
        running: dict[Any, str] = {}
        threads = 0
        recount_due = Every(_RECOUNT_WORKERS_S)
        while self.waiting or running:
            if recount_due():
                threads = sum(client.nthreads().values())
                if not threads:
                    log.warning("Waiting for workers")
            while self.waiting and self._has_room(running.values(), threads):
                name = self.waiting.popleft()
                running[self._hand_out(client, name)] = name
            with suppress(TimeoutError):
                for future in wait(list(running), timeout=_RECOUNT_WORKERS_S, return_when="FIRST_COMPLETED").done:
                    outcome = self._take(running.pop(future), future)
                    if outcome:
                        yield outcome

    def _stamps(self) -> dict[str, str]:
        """A file is done again when its stamp changes: when it does, or what is said of its place and time."""
        place_and_time = [self._device, self._pipeline.deployment.id, str(self._recipe.start)]
        if self._pipeline.site.date_order:
            place_and_time.append(self._pipeline.site.date_order)
        return {name: digest_of([place_and_time, _size_and_date(_path(file))]) for name, file in self._files.items()}

    def _has_room(self, running: Collection[str], threads: int) -> bool:
        """A last attempt runs alone, so that a video that kills its worker takes no other down with it."""
        if not running:
            return True
        next_is_last_attempt = self._attempts[self.waiting[0]] + 1 >= _ATTEMPTS
        last_attempt_is_running = any(self._attempts[name] >= _ATTEMPTS for name in running)
        if next_is_last_attempt or last_attempt_is_running:
            return False
        return len(running) < _FILES_A_THREAD * threads

    def _hand_out(self, client: Any, name: str) -> Any:
        self._attempts[name] += 1
        with writing(self._master) as connection:
            jobs.mark(connection, self._pipeline.analysis, name, "running")
        return client.submit(analyse_file, self._files[name], self._recipe, pure=False)

    def _take(self, name: str, future: Any) -> Outcome | None:
        """None if the file is to be tried again."""
        try:
            records = future.result()
        except Exception as error:  # Whatever it was, the other videos must still be done.
            return self._note_failure(name, error)
        analysis = self._pipeline.analysis
        with writing(self._master) as connection:
            device = jobs.store(connection, self._device, analysis, self._pipeline.deployment, records)
            jobs.mark(connection, analysis, name, "done", reason=None, device=device)
        return Outcome(name, failure=None)

    def _note_failure(self, name: str, error: Exception) -> Outcome | None:
        is_bad_input = isinstance(error, InputError | BundleError)
        if is_bad_input:
            reason = str(error)
        elif isinstance(error, KilledWorker):
            reason = "its worker died"
        else:
            reason = repr(error)
        reason = reason.encode(errors="replace").decode().removeprefix(f"{name}: ")
        is_final = is_bad_input or self._attempts[name] >= _ATTEMPTS
        with writing(self._master) as connection:
            jobs.mark(connection, self._pipeline.analysis, name, "failed" if is_final else "waiting", reason=reason)
        if is_final:
            return Outcome(name, failure=reason)
        self.waiting.append(name)
        return None


def _job_name(file: Path | Still) -> str:
    """A file's name need not be valid UTF-8, but what the master stores must be."""
    return str(_path(file)).encode(errors="backslashreplace").decode()


def _absolute(file: Path | Still) -> Path | Still:
    """A worker may have been started in another folder."""
    if not isinstance(file, Still):
        return file.resolve()
    folder = file.path.parent.resolve()  # A picture that is a link keeps its own name, which gives its time.
    return file._replace(path=folder / file.path.name, first=folder / file.first.name)


def _path(file: Path | Still) -> Path:
    return file.path if isinstance(file, Still) else file


def _size_and_date(path: Path) -> tuple[int, int] | None:
    try:
        stat = path.stat()
    except OSError:  # A worker will say what is wrong with it.
        return None
    return stat.st_size, stat.st_mtime_ns
