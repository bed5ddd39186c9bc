"""The first seconds of footage, which are read ahead so that the scenery is known before any frame is judged."""

from collections.abc import Iterator

from shoalwatch_agent.video.frames import Frame

OPENING_S = 6.0
_SHORTEST_STEP_S = 1 / 60  # So that a very fast camera does not fill the memory.
_LONGEST_STEP_S = 0.4  # So that a gap does not count as footage.


def read_opening(frames: Iterator[Frame]) -> list[Frame]:
    opening: list[Frame] = []
    footage_s = 0.0
    for frame in frames:
        if opening:
            step_s = frame.time_s - opening[-1].time_s
            footage_s += min(max(step_s, _SHORTEST_STEP_S), _LONGEST_STEP_S)
        opening.append(frame)
        if footage_s >= OPENING_S:
            break
    return opening
