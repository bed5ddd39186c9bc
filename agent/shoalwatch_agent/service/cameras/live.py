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

_LONGEST_PAUSE_S = 5.0
_AFTER_REFUSAL_S = 20.0  # Cameras lock an account out after a quick run of wrong passwords.


def follow_stream(shift: WorkerContext, address: str) -> None:
    camera = shift.work.settings.id
    pause_s = 0.0
    told = ""
    while shift.pulse.rest(pause_s):
        if not _is_recording(shift):
            if shift.status.state != "off-hours":
                shift.deliver(Up(camera, time.monotonic()))
            shift.report("off-hours", "outside its recording hours")
            pause_s = _probe(shift, address) if shift.status.probe_wanted else 1.0
        else:
            run = _Run(shift)
            fault = run.play(address)
            if fault:
                shift.deliver(Down(camera, fault.cause, run.last_frame_s))
                shift.report("down", str(fault))
                if run.had_frames or str(fault) != told:
                    told = str(fault)
                    log.warning("Camera %s: %s; trying again", camera, told)
                pause_s = 0.5 if run.had_frames else min(2 * pause_s + 0.5, _LONGEST_PAUSE_S)
                pause_s = _AFTER_REFUSAL_S if fault.cause == "refused" else pause_s
                shift.status.failures += not run.had_frames
        if shift.once:
            return


def _is_recording(shift: WorkerContext) -> bool:
    return shift.work.settings.is_recording(shift.work.pipeline.site, shift.clock.reading.at(time.monotonic()))


def _probe(shift: WorkerContext, address: str) -> float:
    """Take one frame and record nothing. Gives how long to wait before any further try."""
    try:
        with closing(
            shift.decoders.items(send_stream, [address, shift.work.settings.working_pixels, None])
        ) as arrivals:
            for arrival in arrivals:
                if arrival or not shift.pulse.beat():
                    shift.status.probe_wanted = not arrival
                    break
    except (StreamError, DecoderError) as fault:
        shift.status.probe_failure = str(fault)
        return _AFTER_REFUSAL_S if getattr(fault, "cause", None) == "refused" else _LONGEST_PAUSE_S
    return 1.0


class _Run:
    """One unbroken connection. Its clips are named by the deployment, a random number and their offset."""

    def __init__(self, shift: WorkerContext) -> None:
        pipeline = shift.work.pipeline
        self._shift = shift
        self.last_frame_s = time.monotonic()
        self.had_frames = False
        self._fault: StreamError | None = None
        name = pipeline.deployment.id[:8] + secrets.token_hex(8)
        self._origin = Origin(name, "", self._start(self.last_frame_s), pipeline.analysis, pipeline.deployment)

    def play(self, address: str) -> StreamError | None:
        shift, settings = self._shift, self._shift.work.settings
        answers = {"wanted": lambda: shift.evidence.wanted, "place": self._place}
        arguments = address, settings.working_pixels, settings.clip_s
        with closing(shift.decoders.items(send_stream, arguments, answers)) as arrivals:  # type: ignore[arg-type]
            shift.analyse(self._until_a_fault(arrivals), self._origin)
        return self._fault if shift.pulse.beat() and _is_recording(shift) else None

    def _start(self, uptime_s: float) -> StartTime:
        return StartTime.live(uptime_s, self._shift.clock.reading, self._shift.work.pipeline.site.timezone)

    def _until_a_fault(self, arrivals: Iterator[Arrival | None]) -> Iterator[Frame]:
        """The frames then simply end, so that the clip in progress is finished."""
        try:
            yield from self._frames(arrivals)
        except StreamError as fault:
            self._fault = fault
        except DecoderError as crash:
            self._fault = StreamError("restarted", str(crash))
            if self._shift.pulse.beat():
                self._shift.status.crash = str(crash)

    def _frames(self, arrivals: Iterator[Arrival | None]) -> Iterator[Frame]:
        shift = self._shift
        hours_due = Every(1.0)
        timed_by = None
        dropped_before = shift.status.dropped
        for arrival in arrivals:
            if not shift.pulse.beat() or (hours_due() and not _is_recording(shift)):
                return
            if not arrival:
                continue
            if timed_by != (arrival.began_s, shift.clock.reading):
                timed_by = arrival.began_s, shift.clock.reading
                self._origin.start = self._start(arrival.began_s)
            self.last_frame_s = arrival.began_s + arrival.frame.time_s
            shift.status.dropped = dropped_before + arrival.dropped
            if arrival.saving_failure:
                shift.evidence.failure = f"Video could not be saved ({arrival.saving_failure})."
            if not self.had_frames:
                self.had_frames = True
                size = "{} x {}".format(*arrival.frame.source_size)
                log.info("Camera %s: receiving %s", shift.work.settings.id, size)
                shift.report("analysing", f"analysing {size}")
                shift.deliver(Up(shift.work.settings.id, self.last_frame_s))
            yield arrival.frame

    def _place(self, offset_s: int, began_s: float, suffix: str, first_s: float) -> tuple[Path, SavedClip]:
        """Where a clip's video goes, and what it is to say of itself."""
        path = self._shift.evidence.new_path(self._origin.clip_id(offset_s), suffix)
        origin = replace(self._origin, start=self._start(began_s))  # The analysis may not have got this far.
        return path, origin.saved_clip(offset_s, offset_s + self._shift.work.settings.clip_s, first_s)
