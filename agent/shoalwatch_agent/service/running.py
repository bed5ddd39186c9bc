"""Starting the agent with its updates, and again after an update or after its outbox turns out to be damaged."""

import logging
import sqlite3
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from pathlib import Path
from threading import Event

from shoalwatch_agent.service.agent import Agent
from shoalwatch_agent.service.cameras.context import CameraWork, work_of
from shoalwatch_agent.service.config import AgentConfig, ServiceConfig
from shoalwatch_agent.service.updates.store import UpdateStore
from shoalwatch_agent.service.updates.updater import Updater
from shoalwatch_models.bundle import BundleError
from shoalwatch_sync.errors import InputError
from shoalwatch_sync.support.local_database import locked
from shoalwatch_sync.support.sqlite_faults import is_damage

log = logging.getLogger(__name__)


def run_agent(
    config: ServiceConfig,
    cameras: Sequence[CameraWork],
    stop: Event,
    once: bool,
    updater: Updater | None = None,
    on_start: Callable[[], None] = lambda: None,
) -> int:
    """Until `stop` is set or, if `once`, until all is analysed and acknowledged. Gives the number of failures."""
    outbox_has_failed = False
    while True:
        try:
            with ExitStack() as stack:
                agent = Agent(stack, config, cameras, once=once, updater=updater, check_outbox=outbox_has_failed)
                on_start()
                return agent.run(stop)
        except sqlite3.DatabaseError as error:
            if outbox_has_failed and not is_damage(error):
                raise
            log.error("The outbox failed (%s), and will be checked", error)
            outbox_has_failed = True


def serve(own_file: Path, stop: Event, once: bool) -> int:
    """Run a device's configuration, with whatever the centre has changed in it."""
    with ExitStack() as stack:
        store = UpdateStore(own_file)
        stack.callback(locked(store.own.device.data_dir / "agent").release)
        if store.state.trial and store.state.trial.stage != "ready":
            store.conclude("rolled-back", "the agent stopped during its trial")
        while True:
            failures, wants_restart = _run_with_what_loads(store, stop, once)
            if stop.is_set() or not wants_restart:
                return failures


def _before_the_trial(store: UpdateStore, left_out: Collection[str]) -> AgentConfig:
    """A trial may be what mends an update that no longer loads."""
    try:
        return store.config(None, left_out)
    except (InputError, BundleError):
        return store.own


def _run_with_what_loads(store: UpdateStore, stop: Event, once: bool) -> tuple[int, bool]:
    """As few updates as possible are left out. If leaving out all does not help, they were not the cause.

    Gives the number of failures, and whether an update needs a new start.
    """
    first_error: Exception | None = None
    has_started = False

    def on_start() -> None:
        nonlocal has_started
        has_started = True
        store.start_without(left_out, str(first_error))

    for left_out in store.sets_to_leave_out():
        store.set_stage("running")  # If starting ends the process, the next start goes back.
        try:
            config = store.config(store.state.trial, left_out)
            updater = Updater(store, config, _before_the_trial(store, left_out))
            failures = run_agent(config, work_of(config), stop, once, updater, on_start)
            return failures, updater.wants_restart
        except (InputError, BundleError) as error:
            if has_started:
                raise
            first_error = first_error or error
    store.set_stage("ready")
    assert first_error
    raise first_error
