"""Taking frames to windows and clips, and each of those through the stages."""

from collections.abc import Callable, Iterator, Sequence

from shoalwatch_agent.species.voting import Verdict
from shoalwatch_agent.summaries.clips import ClipBoxes, ClipBuilder
from shoalwatch_agent.summaries.closing import WindowCloser
from shoalwatch_agent.summaries.stage import Moment, Stage
from shoalwatch_agent.video.origin import Origin
from shoalwatch_sync.records import Alert

_CHECKPOINT_S = 20


class Summariser:
    def __init__(
        self,
        origin: Origin,
        windows: WindowCloser,
        stages: Sequence[Stage],
        *,
        verdict_of: Callable[[int], Verdict],
        keeps_boxes: bool,
        makes_checkpoints: bool,
    ) -> None:
        """`verdict_of` names a track, given its number. A checkpoint is the clip in progress, as far as it has got."""
        self._origin = origin
        self._windows = windows
        self._stages = stages
        self._verdict_of = verdict_of
        self._keeps_boxes = keeps_boxes
        self._makes_checkpoints = makes_checkpoints
        self._clip: ClipBuilder | None = None
        self._given_until_s = 0

    def wants_a_look(self, next_s: float) -> bool:
        return any(stage.wants_a_look(next_s) for stage in self._stages)

    def add(self, moment: Moment) -> Iterator[Alert | ClipBoxes]:
        for stage in self._stages:
            stage.see(moment)
            yield from stage.take_alerts()
        self._windows.add(moment)
        while self._windows.is_due(moment.frame.time_s):
            yield from self._close_window()

    def finish(self) -> Iterator[Alert | ClipBoxes]:
        while self._windows.has_frames:
            yield from self._close_window()

    def _close_window(self) -> Iterator[Alert | ClipBoxes]:
        window = self._windows.close()
        for stage in self._stages:
            window = stage.add_to_window(window)
            yield from stage.take_alerts()

        clip = self._clip or ClipBuilder(self._origin, window.place.clip_offset_s, self._keeps_boxes)
        clip.add(window)
        is_complete = window.place.ends_clip
        self._clip = None if is_complete else clip
        checkpoint_is_due = self._makes_checkpoints and window.place.until_s >= self._given_until_s + _CHECKPOINT_S
        if is_complete or checkpoint_is_due:
            self._given_until_s = window.place.until_s
            result = clip.so_far(self._verdict_of, is_complete)
            for stage in self._stages:
                result = stage.add_to_clip(result)
            yield result
        self._forget_before(window.place.until_s)

    def _forget_before(self, time_s: float) -> None:
        needed = self._windows.forget_before(time_s)
        if self._clip:
            needed |= self._clip.track_numbers
        for stage in self._stages:
            stage.keep_only(needed)
