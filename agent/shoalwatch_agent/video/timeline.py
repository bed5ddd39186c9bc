"""Giving packets times that always rise, whatever their own stamps do."""

import av

from shoalwatch_agent.video.recorder import Stamped

# A live camera's stamp is believed unless it is this far ahead of its packet's arrival, or this far behind.
_AHEAD_S = 5.0
_BEHIND_S = 20.0
_SLEW = 0.002  # Far more than any camera's clock drifts, and far less than would bend a fish's speed.
_LONGEST_REORDERING_S = 10  # From when a frame is decoded until it is shown.
_SHORTEST_STEP_S = 1e-3


class Timeline:
    """Seconds since the first frame. Stamps give the spacing; for a live camera, arrival keeps them true."""

    def __init__(self, step_s: float, scale: float = 1.0, stamps_are_real: bool = True) -> None:
        """`step_s` is for packets with neither a stamp nor an arrival. `scale` stretches the stamps."""
        self._step_s = step_s
        self._scale = scale
        self._stamps_are_real = stamps_are_real
        self._shift_s: float | None = None
        """From a stamp to its time."""
        self._last_s: float | None = None

    def stamp(self, packet: "av.Packet[av.VideoStream]", arrived_s: float | None = None) -> Stamped:
        stamp_s, shown_after_s = self._stamps_of(packet)
        time_s = None if self._last_s is None else self._by_stamp(stamp_s, self._last_s, arrived_s)
        if time_s is None:
            time_s = -shown_after_s if self._last_s is None else self._estimated(stamp_s, self._last_s, arrived_s)
            if stamp_s is not None:
                self._shift_s = time_s - stamp_s
        self._last_s = time_s
        return Stamped(bytes(packet), time_s, time_s + shown_after_s, packet.is_keyframe)

    def _stamps_of(self, packet: "av.Packet[av.VideoStream]") -> tuple[float | None, float]:
        """When it says that it is to be decoded, and how long after that it is to be shown."""
        ticks = packet.pts if packet.dts is None else packet.dts
        tick_s = float(packet.time_base or 0) * self._scale
        if ticks is None or not tick_s:
            return None, 0
        shown_after_s = 0.0
        if packet.pts is not None:
            shown_after_s = min(max((packet.pts - ticks) * tick_s, 0), _LONGEST_REORDERING_S)
        stamp_s = ticks * tick_s if self._stamps_are_real else None
        return stamp_s, shown_after_s

    def _by_stamp(self, stamp_s: float | None, last_s: float, arrived_s: float | None) -> float | None:
        """None unless the stamp can be believed. Later times are nudged towards the packets' arrivals."""
        if stamp_s is None or self._shift_s is None:
            return None
        time_s = stamp_s + self._shift_s
        if time_s <= last_s:
            return None
        if arrived_s is None:
            return time_s
        lag_s = arrived_s - time_s
        if not -_AHEAD_S < lag_s < _BEHIND_S:
            return None
        pull = min(max(lag_s, -1), 1)
        self._shift_s += pull * _SLEW * min(time_s - last_s, 1)
        return time_s

    def _estimated(self, stamp_s: float | None, last_s: float, arrived_s: float | None) -> float:
        is_the_first_stamp = self._shift_s is None and stamp_s is not None  # RTSP's first packet has none.
        if arrived_s is None or is_the_first_stamp:
            return last_s + self._step_s
        if self._stamps_are_real and abs(arrived_s - last_s) < _AHEAD_S:  # It may be part of a burst.
            return last_s + min(self._step_s, max(arrived_s - last_s, _SHORTEST_STEP_S))
        return max(arrived_s, last_s + _SHORTEST_STEP_S)
