from dataclasses import replace

import numpy as np
import pytest

from evstream.codecs.evt3 import Evt3Decoder
from evstream.codecs.evt3_encoder import Evt3Encoder, Piece
from evstream.conditioning.conditioner import Conditioner, FilterSettings
from evstream.conditioning.thinning import Budget
from evstream.events import Events, Size
from evstream.samples import Illuminance
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evstream.transport.packetiser import in_due_order
from evstream.transport.stream_decoder import PacketStream
from support import VGA, as_message, assert_same, cut_anywhere, packet_fields, random_events

BUDGET = Budget(3000, 12_000)


def changing_stream(seed):
    """Dense, sparse, a short gap, denser, a silence, and dense again."""
    parts = ((200_000, 100_000, 0), (900, 100_000, 100_000), (300_000, 70_000, 230_000), (90_000, 60_000, 700_000))
    return Events.join([random_events(count, VGA, duration, seed, start) for count, duration, start in parts])


def kept(parts, conditioner):
    return Events.join([run.events for part in parts for run in conditioner.runs(part) if run])


def thinner(budget=BUDGET):
    return Conditioner(VGA, FilterSettings(), budget)


def test_a_dense_stream_keeps_its_budget_at_the_end_of_each_period():
    events = random_events(1_200_000, duration=600_000)
    periods, phases = np.divmod(kept([events], thinner()).t - events.t[0], 12_000)
    counts = np.bincount(periods)
    assert counts[0] > 23_000 and (np.abs(counts[1:] - 3000) < 300).all() and phases[periods > 0].min() > 10_000


def test_a_stream_within_the_budget_or_in_the_dark_is_whole():
    sparse, dense = random_events(20_000), random_events(200_000)
    assert_same(kept([sparse], thinner()), sparse)
    dark, reference = thinner(), Conditioner(VGA, FilterSettings())
    dark.lux = reference.lux = 5
    assert_same(kept([dense], dark), kept([dense], reference))


def test_a_very_dense_stream_is_thinned_even_in_the_dark_wherever_it_is_cut():
    events = Events.join([random_events(800_000), random_events(10_000, start=100_000)])
    whole, cut = thinner(), thinner()
    whole.lux = cut.lux = 5
    expected = kept([events], whole)
    assert len(expected) < 150_000 and (expected.t > 130_000).sum() < 1000
    assert_same(kept(cut_anywhere(events, 2000), cut), expected)


@pytest.mark.parametrize(("hertz_per_pixel", "is_filtered"), [(2, False), (30, True)])
def test_only_a_lamp_that_dominates_a_very_dense_stream_stops_its_thinning(hertz_per_pixel, is_filtered):
    lamp = interference.flicker(VGA, 350_000, 100, hertz_per_pixel, Rng(0))
    kept([interference.mixed(random_events(2_100_000, duration=350_000), lamp)], conditioner := thinner())
    assert (bool(conditioner.flicker.hertz), conditioner.thinner.is_thinning) == (is_filtered, not is_filtered)


@pytest.mark.parametrize("seed", range(3))
def test_thinning_does_not_depend_on_cuts_nor_on_what_the_decoder_skips(seed):
    events = changing_stream(seed)
    whole = kept([events], thinner())
    assert len(whole) < len(events) / 3
    assert_same(kept(cut_anywhere(events, 900, seed), thinner()), whole)

    stream, live = PacketStream(), thinner()
    packets = map(as_message, packet_fields(events, VGA, most_bytes=9000 * 3**seed))
    assert_same(kept((stream.decode(packet, live.thinner.since).events for packet in packets), live), whole)
    assert stream.skipped > len(events) / 4


def test_the_decoder_never_skips_the_first_the_last_or_a_wanted_event():
    events = random_events(60_000, duration=20_000)
    words = Evt3Encoder().encode(events, [])
    for wanted_from in (1, 4096, 9000, 19_999, 10**9):
        (decoder := Evt3Decoder(VGA)).decode(words[:2])
        decoded, _ = decoder.decode(words[2:], wanted_from)
        assert bool(decoder.skipped) == (wanted_from > 1)
        assert_same(decoded[decoded.t >= wanted_from], events[events.t >= wanted_from])
        assert_same(decoded[[0, -1]], events[[0, -1]])
        assert (np.diff(decoded.t) >= 0).all()


@pytest.mark.parametrize("budget", [BUDGET, Budget(9000, 33_333)], ids=["gestures", "layout"])
@pytest.mark.parametrize("hertz", [100, 120])
def test_a_lamp_is_noticed_in_a_thinned_stream_and_an_uneven_polarity_is_not(budget, hertz):
    scene = random_events(2_000_000, duration=1_000_000)
    scene = replace(scene, p=(np.arange(len(scene)) % 5 > 0).astype(np.uint8))
    conditioner = thinner(budget)
    kept([scene[:1_000_000]], conditioner)
    assert conditioner.thinner.is_thinning and not conditioner.flicker.is_suspected
    lamp = interference.flicker(VGA, 500_000, hertz, 3, Rng(0))
    kept([interference.mixed(scene[1_000_000:], replace(lamp, t=lamp.t + 501_000))], conditioner)
    assert conditioner.flicker.hertz == hertz and not conditioner.thinner.is_thinning


def test_a_replayed_piece_does_not_wait_behind_later_readings():
    first, second = (Piece(t, t + 4096, np.empty(0, np.uint16)) for t in (0, 4096))
    early, late, later = (Illuminance(t, 1.0) for t in (2500, 5000, 7500))
    assert list(in_due_order([early, late, later, first, second])) == [early, first, late, later, second]


@pytest.mark.parametrize("budget", [Budget(30_000, 12_000), Budget(116_000, 33_333)], ids=["gestures", "layout"])
def test_a_thinned_stream_shows_the_same_hot_pixels(budget):
    size, times = Size(1280, 720), np.arange(0, 500_000, 3333)
    places = np.arange(20) * 30 + 5
    hot = Events.of((times + places[:, None]).ravel(), *[places.repeat(len(times))] * 2, np.ones(20 * len(times)))
    events = interference.mixed(random_events(5_000_000, size, 500_000), hot)
    whole, thinned = Conditioner(size, FilterSettings()), Conditioner(size, FilterSettings(), budget)
    kept([events], whole), kept([events], thinned)
    assert thinned.thinner.is_thinning and thinned.hot.hot_pixels == whole.hot.hot_pixels == 20
