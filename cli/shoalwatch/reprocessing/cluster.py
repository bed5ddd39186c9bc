"""Dask's workers: on this computer, or a scheduler's."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import dask.config
import psutil
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from shoalwatch_sync.errors import InputError

_WORKER_BYTES = 800 * 1000**2
_CONNECTING_S = 20
_LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.worker.memory.monitor-interval": "5s",
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.allowed-failures": 0,  # Attempts are counted in the master.
}


@contextmanager
def connected(scheduler: str | None, workers: int | None, files: int) -> Iterator[Any]:
    """A client of `scheduler`, or else of new workers on this computer, who are no more than the files."""
    for name in ("distributed", "distributed.client"):  # The client has a level of its own.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        if not scheduler:
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            count = min(workers or _workers_that_fit(), files)
            scheduler = stack.enter_context(_local_cluster(count))
        try:
            client = stack.enter_context(Client(scheduler, timeout=_CONNECTING_S))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"--scheduler: {error}") from None
        yield client


def _workers_that_fit() -> int:
    """One for each core, as far as the free memory goes."""
    in_memory = psutil.virtual_memory().available // _WORKER_BYTES
    return int(max(min(CPU_COUNT, in_memory), 1))


def _local_cluster(workers: int) -> Any:
    """Whoever can reach a Dask port can run code, so local workers use TLS with a key made for this run."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        security=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit=None,
        silence_logs=logging.CRITICAL,
    )
