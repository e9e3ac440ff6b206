import numpy as np
import pytest

from evstream.conditioning.timeline import Steadier, Timeline
from evstream.errors import InputError
from evstream.events import SILENCE_US, Events, Size
from evstream.messages.sensors import SensorMessages
from evstream.transport.clock import Clock
from evstream.transport.stream_decoder import ForwardedStream, PacketStream
from support import VGA, as_message, assert_same, cut_anywhere, packet_fields, random_events


def through(stream, packets):
    return Events.join([stream.decode(as_message(packet)).events for packet in packets])


def rows(events):
    return set(zip(*(column.tolist() for column in events.columns), strict=True))


@pytest.mark.parametrize("loss", ["a tenth", "a second across the wrap", "twenty seconds"])
def test_after_lost_packets_every_event_is_a_true_one(loss):
    events = random_events(30_000, duration=30_000_000, start=5_000_000)
    packets = packet_fields(events, VGA)
    seconds = np.array([packet["header"]["stamp"]["sec"] - 10**9 for packet in packets])
    lost = {
        "a tenth": np.arange(len(packets)) % 10 == 5,
        "a second across the wrap": seconds == 16,
        "twenty seconds": (seconds > 9) & (seconds < 30),
    }[loss]
    stream = PacketStream()
    received = through(stream, [packet for packet, is_lost in zip(packets, lost, strict=True) if not is_lost])
    assert rows(received) <= rows(events) and len(received) > 0.95 * len(events) * (1 - lost.mean())
    assert (stream.lost, stream.restarts) == (lost[:-1].sum(), 0)


@pytest.mark.parametrize("change", ["loop", "driver", "size"])
def test_after_a_restart_time_goes_on_past_a_silence(change):
    events = random_events(2000, Size(100, 100), start=9_000_000)
    first = packet_fields(events, VGA)
    second = packet_fields(
        events, Size(100, 100) if change == "size" else VGA, stamp=10**18 + (change != "loop") * 10**10
    )
    if change == "size":
        second = [packet | {"seq": packet["seq"] + len(first)} for packet in second]
    stream = PacketStream()
    before, after = through(stream, first), through(stream, second)
    assert stream.restarts == 1 and after.t[0] - before.t[-1] == SILENCE_US
    assert_same(after, events, from_first=True)


def test_forwarding_passes_on_losses_and_restarts():
    packets = packet_fields(random_events(9000), VGA)
    source, messages = ForwardedStream(2000, 4096), SensorMessages(VGA)
    faulty = packets[:8] + packets[10:] + packets
    pieces = [piece for packet in faulty for piece in source.forward(as_message(packet))] + source.finish()
    stream = PacketStream()
    assert_same(
        through(stream, [messages.of(piece, piece.t * 1000)[1] for piece in pieces]), through(PacketStream(), faulty)
    )
    assert (stream.lost, stream.restarts) == (1, 1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"encoding": "evt9"}, "evt9"),
        ({"is_bigendian": True}, "big-endian"),
        ({"events": [1, 2, 3]}, "3 bytes"),
        ({"width": 0}, "0x480"),
        ({"height": 10**6}, "2048"),
    ],
)
def test_a_bad_packet_is_refused_and_disturbs_nothing(change, words):
    events, stream = random_events(3000), PacketStream()
    packets = packet_fields(events, VGA)
    before = through(stream, packets[:5])
    with pytest.raises(InputError, match=words):
        stream.decode(as_message(packets[0] | change))
    assert_same(Events.join([before, through(stream, packets[5:])]), events)


def test_one_event_a_second_early_causes_no_reset():
    events = random_events(3000, start=5_000_000)
    events.t[1500] -= 1_000_000
    steadier = Steadier()
    steady = Events.join([steadier(part) for part in cut_anywhere(events, 7)])
    assert steady.t[1500] == events.t[1499] and (steadier.strays, steadier.shift) == (1, 0)
    assert [run is None for run in Timeline().runs(steady)] == [False]


def test_a_timeline_breaks_at_silences_wherever_it_is_cut():
    events = Events.join([random_events(100, start=start) for start in (0, 200_000, 700_000)])
    for seed in range(5):
        timeline = Timeline()
        runs = [run for part in cut_anywhere(events, 30 * seed, seed) for run in timeline.runs(part)]
        assert runs.count(None) == 1 and sum(map(len, runs[: runs.index(None)])) == 200


def test_the_clock_holds_two_hours_of_drift_and_jitter():
    t = np.arange(0, 7200 * 10**6, 50_000)
    true = 1_700_000_000 * 10**9 + (t * 1000.1).astype(np.int64)
    clock, stamps = Clock(), []
    for time, stamp in zip(
        t.tolist(), (true + np.random.default_rng(0).integers(-5 * 10**6, 5 * 10**6, len(t))).tolist(), strict=True
    ):
        clock.observe(time, stamp)
        stamps.append(clock.output_stamp(time))
    assert np.abs(stamps - true).max() < 5e6 and np.diff(stamps).min() >= 0
    assert clock.to_sensor(stamps[-1]) == t[-1]


@pytest.mark.parametrize("rate", [0.1, 2, 10])
def test_the_clock_follows_a_replay_at_another_speed(rate):
    clock = Clock()
    for t in range(0, 200_000, 4000):
        clock.observe(t, 10**18 + round(t * 1000 / rate))
    assert clock.to_stamp(300_000) - 10**18 == pytest.approx(3e8 / rate, abs=1e5)


@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_the_clock_follows_a_very_slow_replay(rate):
    clock = Clock()
    for t in range(0, 200_000, 4096):
        clock.observe(t, 10**18 + round(t * 1000 / rate))
    assert clock.to_sensor(10**18 + round(200_000_000 / rate)) == pytest.approx(200_000, abs=10)
