"""What a node decides about its time and its input, without ROS."""

import pytest

from evnode.input_statistics import InputStatistics
from evnode.scheduling import SilenceWatch, SleepSchedule, Timer
from evstream.health import Health
from evstream.transport.stream_decoder import PacketStream


def test_a_timer_keeps_its_rate_and_does_not_catch_up_after_a_stall():
    calls = []
    timer = Timer(1.0, lambda: calls.append(now), 1.0)
    for now in (0.5, 1.1, 1.9, 2.0, 9.0, 9.1, 9.5):
        timer.run_if_due(now)
    assert calls == [1.1, 2.0, 9.0, 9.5]


@pytest.mark.parametrize(
    ("size_bytes", "now", "seconds"), [(100, 0, 0.034), (99_000, 0, 0.006), (99_000, 0.03, 0.001), (100, 9, 0.02)]
)
def test_a_node_sleeps_until_its_window_ends_unless_packets_would_pile_up(size_bytes, now, seconds):
    (schedule := SleepSchedule()).note_packet(0, size_bytes, 30_000)
    assert schedule.sleep_time(now) == pytest.approx(seconds)


def test_empty_packets_are_input_but_do_not_put_off_the_flush():
    (watch := SilenceWatch()).note_packet(has_events=True)
    flushes = []
    for _ in range(10):
        flushes.append(watch.tick())
        watch.note_packet(has_events=False)
    assert flushes == [tick == 5 for tick in range(10)] and watch.has_input
    assert not any(watch.tick() for _ in range(80)) and watch.is_absent and not watch.has_input


def test_totals_stay_while_rates_and_warnings_cover_one_period():
    statistics = InputStatistics(stream := PacketStream(), now=0)
    statistics.note_events(3000)
    statistics.note_shed(4)
    statistics.note_bad("odd")
    stream.lost, stream.skipped = 5, 1000
    statistics.describe(first := Health(), now=2)
    statistics.describe(second := Health(), now=3)
    assert first.problems == ["skipping bad packets: odd", "falling behind: shedding packets"] and not second.problems
    assert (first.values["events per second"], first.values["packets lost"]) == (2000, 1)
    assert second.values == first.values | {"events per second": 0}
