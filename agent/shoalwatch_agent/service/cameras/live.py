"""The worker for a live camera: connect, analyse until something breaks, and connect again."""

import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from shoalwatch_agent.service.cameras.context import Down, Up, WorkerContext
from shoalwatch_agent.video.frames import Frame
from shoalwatch_agent.video.isolated_stream import Arrival, send_stream
from shoalwatch_agent.video.isolation import DecoderError
from shoalwatch_agent.video.origin import Origin
from shoalwatch_agent.video.start_time import StartTime
from shoalwatch_agent.video.stream import StreamError
from shoalwatch_sync.support.supervision import Every
from shoalwatch_sync.wire.saved_clip import SavedClip

log = logging.getLogger(__name__)

_HOURS_CHECK_S = 1.0
_SHORTEST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 5.0
_AFTER_REFUSAL_S = 20.0  # Cameras lock an account out after a quick run of wrong passwords.


def follow_stream(context: WorkerContext, address: str) -> None:
    pause_s = 0.0
    logged_fault = ""
    while context.pulse.rest(pause_s):
        if _is_recording(context):
            run = _Run(context)
            fault = run.play(address)
            if fault:
                _report_down(context, run, fault)
                if run.had_frames or str(fault) != logged_fault:
                    logged_fault = str(fault)
                    log.warning("Camera %s: %s; trying again", context.work.settings.id, logged_fault)
                pause_s = _pause_after_s(run, fault, pause_s)
        else:
            pause_s = _spend_off_hours(context, address)
        if context.once:
            return


def _is_recording(context: WorkerContext) -> bool:
    now = context.clock.reading.at(time.monotonic())
    return context.work.settings.is_recording(context.work.pipeline.site, now)


def _report_down(context: WorkerContext, run: "_Run", fault: StreamError) -> None:
    context.deliver(Down(context.work.settings.id, fault.cause, run.last_frame_s))
    context.report("down", str(fault))
    if not run.had_frames:
        context.status.failures += 1


def _pause_after_s(run: "_Run", fault: StreamError, last_pause_s: float) -> float:
    if fault.cause == "refused":
        return _AFTER_REFUSAL_S
    if run.had_frames:
        return _SHORTEST_PAUSE_S
    return min(2 * last_pause_s + _SHORTEST_PAUSE_S, _LONGEST_PAUSE_S)


def _spend_off_hours(context: WorkerContext, address: str) -> float:
    """Gives how long to wait before looking at the time again."""
    if context.status.state != "off-hours":
        context.deliver(Up(context.work.settings.id, time.monotonic()))
    context.report("off-hours", "outside its recording hours")
    if not context.status.probe_wanted:
        return _HOURS_CHECK_S
    try:
        _probe(context, address)
    except (StreamError, DecoderError) as fault:
        context.status.probe_failure = str(fault)
        was_refused = isinstance(fault, StreamError) and fault.cause == "refused"
        return _AFTER_REFUSAL_S if was_refused else _LONGEST_PAUSE_S
    return _HOURS_CHECK_S


def _probe(context: WorkerContext, address: str) -> None:
    """Take one frame and record nothing."""
    arguments = [address, context.work.settings.working_pixels, None]
    with closing(context.decoders.items(send_stream, arguments)) as arrivals:
        for arrival in arrivals:
            if arrival:
                context.status.probe_wanted = False
                return
            if not context.pulse.beat():
                return


class _Run:
    """One unbroken connection. Its clips are named by the deployment, a random number and their offset."""

    def __init__(self, context: WorkerContext) -> None:
        pipeline = context.work.pipeline
        self._context = context
        self.last_frame_s = time.monotonic()
        self.had_frames = False
        self._fault: StreamError | None = None
        name = pipeline.deployment.id[:8] + secrets.token_hex(8)
        self._origin = Origin(name, "", self._start(self.last_frame_s), pipeline.analysis, pipeline.deployment)

    def play(self, address: str) -> StreamError | None:
        """Analyse the stream until it ends, and give the fault that ended it, if it was meant to go on."""
        context = self._context
        settings = context.work.settings
        answers = {"wanted": lambda: context.evidence.wanted, "place": self._place}
        arguments = [address, settings.working_pixels, settings.clip_s]
        with closing(context.decoders.items(send_stream, arguments, answers)) as arrivals:  # type: ignore[arg-type]
            context.analyse(self._until_a_fault(arrivals), self._origin)
        return self._fault if context.pulse.beat() and _is_recording(context) else None

    def _start(self, uptime_s: float) -> StartTime:
        return StartTime.live(uptime_s, self._context.clock.reading, self._context.work.pipeline.site.timezone)

    def _until_a_fault(self, arrivals: Iterator[Arrival | None]) -> Iterator[Frame]:
        """The frames then simply end, so that the clip in progress is finished."""
        try:
            yield from self._frames(arrivals)
        except StreamError as fault:
            self._fault = fault
        except DecoderError as crash:
            self._fault = StreamError("restarted", str(crash))
            if self._context.pulse.beat():
                self._context.status.crash = str(crash)

    def _frames(self, arrivals: Iterator[Arrival | None]) -> Iterator[Frame]:
        context = self._context
        hours_due = Every(_HOURS_CHECK_S)
        timed_by = None
        dropped_before = context.status.dropped
        for arrival in arrivals:
            if not context.pulse.beat() or (hours_due() and not _is_recording(context)):
                return
            if not arrival:
                continue
            timing = (arrival.began_s, context.clock.reading)
            if timing != timed_by:
                timed_by = timing
                self._origin.start = self._start(arrival.began_s)
            self.last_frame_s = arrival.began_s + arrival.frame.time_s
            context.status.dropped = dropped_before + arrival.dropped
            if arrival.saving_failure:
                context.evidence.failure = f"Video could not be saved ({arrival.saving_failure})."
            if not self.had_frames:
                self.had_frames = True
                self._report_up(arrival.frame)
            yield arrival.frame

    def _report_up(self, first_frame: Frame) -> None:
        camera = self._context.work.settings.id
        width, height = first_frame.source_size
        size = f"{width} x {height}"
        log.info("Camera %s: receiving %s", camera, size)
        self._context.report("analysing", f"analysing {size}")
        self._context.deliver(Up(camera, self.last_frame_s))

    def _place(self, offset_s: int, began_s: float, suffix: str, first_s: float) -> tuple[Path, SavedClip]:
        """Where a clip's video goes, and what it is to say of itself."""
        path = self._context.evidence.new_path(self._origin.clip_id(offset_s), suffix)
        origin = replace(self._origin, start=self._start(began_s))  # The analysis may not have got this far.
        return path, origin.saved_clip(offset_s, offset_s + self._context.work.settings.clip_s, first_s)
