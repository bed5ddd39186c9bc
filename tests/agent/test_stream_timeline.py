"""The times that a live camera's packets are given."""

from fractions import Fraction
from itertools import pairwise

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shoalwatch_agent.video.timeline import Timeline

DAY_S = 86400
TICKS = st.none() | st.integers(-(2**32), 2**32) | st.integers(0, 90000)


def packet_at(ticks, ticks_a_second):
    packet = av.Packet(1)
    packet.time_base = Fraction(1, ticks_a_second)
    packet.dts = ticks
    packet.pts = ticks
    return packet


@given(st.lists(st.tuples(TICKS, st.floats(0, 3)), max_size=30))
def test_whatever_the_stamps_time_rises_and_stays_near_arrival(packets):
    timeline = Timeline(0.04)
    arrived_s = 0
    times_s = []
    for ticks, wait_s in packets:
        if times_s:
            arrived_s += wait_s
        time_s = timeline.stamp(packet_at(ticks, 90000), arrived_s).decoded_s
        assert -6 < arrived_s - time_s < 24
        times_s.append(time_s)
    assert all(earlier < later for earlier, later in pairwise(times_s))


def test_a_cameras_drift_does_not_add_up():
    timeline = Timeline(1)
    for second in range(DAY_S):
        ticks = round(second * 1000.2)  # This is 17 s a day fast.
        time_s = timeline.stamp(packet_at(ticks, 1000), second).decoded_s
    assert time_s == pytest.approx(second, abs=0.2)
