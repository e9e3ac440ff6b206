import contextlib

import numpy as np
import pytest

from evstream.codecs.evt2 import Evt2Decoder
from evstream.codecs.evt3 import Evt3Decoder
from evstream.codecs.evt3_encoder import Evt3Cutter, Evt3Encoder
from evstream.codecs.legacy import decode_legacy
from evstream.codecs.libcaer import decode_libcaer, decode_libcaer_cmp
from evstream.errors import InputError
from evstream.events import Events, Size
from evstream.samples import Trigger
from support import VGA, assert_same, cut_anywhere, random_events, shared


def words(*values):
    return np.array(values, np.uint16)


def decoded(pieces, size=VGA):
    decoder = Evt3Decoder(size)
    return Events.join([decoder.decode(piece)[0] for piece in pieces])


@pytest.mark.parametrize("seed", range(5))
def test_evt3_round_trip_wherever_either_side_is_cut(seed):
    events, encoder = random_events(5000, duration=10 ** (3 + seed), seed=seed), Evt3Encoder()
    encoded = np.concatenate([encoder.encode(part) for part in cut_anywhere(events, 20, seed)])
    assert_same(decoded(cut_anywhere(encoded, 200, seed)), events)


def test_an_independent_decoder_reads_what_we_encode():
    evt3 = pytest.importorskip("evt3", reason="the evt3 package has no wheel for this machine")
    events = random_events(20_000, duration=40_000_000)
    theirs = evt3.Decoder(*VGA).feed(Evt3Encoder().encode(events).tobytes())
    assert_same(Events.of(theirs.timestamp, theirs.x, theirs.y, theirs.polarity), events)


def test_real_vector_words_decode_the_same_wherever_they_are_cut():
    data = shared("recordings/files/expelliarmus_evt3.raw").read_bytes()
    stream = np.frombuffer(data[data.index(b"% system_ID 48\n") + 15 :], "<u2")
    whole = decoded([stream], Size(1280, 720))
    assert (len(whole), whole.t[-1] - whole.t[0]) == (219_596, 8801)
    assert_same(decoded(cut_anywhere(stream, 3000), Size(1280, 720)), whole)


def test_vectors_count_from_their_base_and_stop_at_the_border():
    events = decoded([words(0x8001, 0x6002, 0x0003, 0x3800 | 620, 0x4801, 0x5F81, 0x4001)])
    assert events.x.tolist() == [620, 631, 632, 639]
    assert {*zip(events.t.tolist(), events.y.tolist(), events.p.tolist(), strict=True)} == {(4098, 3, 1)}


def test_nothing_is_decoded_before_time_and_row_are_known():
    assert decoded([words(0x2001, 0x6001, 0x8000, 0x2002, 0x6005, 0x2003, 0x4FFF, 0x0007, 0x2004)]).x.tolist() == [4]


def test_padding_and_monitoring_words_change_nothing():
    events = random_events(500)
    stream = Evt3Encoder().encode(events)
    assert_same(
        decoded(
            [
                np.insert(
                    stream,
                    np.arange(0, len(stream), 3).repeat(4),
                    np.tile([0x9999, 0xE014, 0x7001, 0xFFFF], -(-len(stream) // 3)),
                )
            ]
        ),
        events,
    )


@pytest.mark.parametrize(
    ("highs", "last"), [((4095, 0), 4096), ((100, 98), 98), ((4000, 50), 4146), ((4095, 0, 4095, 1), 4097)]
)
def test_wraps_and_small_steps_back(highs, last):
    assert (
        decoded([words(*(word for high in highs for word in (0x8000 | high, 0x6000, 0, 0x2000)))]).t[-1] == last * 4096
    )


def test_time_runs_past_24_31_and_32_bits_and_long_silences():
    t = [5, 2**24 + 1, 2**24 + 20_000_000, 2**31 + 7, 2**32 + 9]
    assert decoded([Evt3Encoder().encode(Events.of(t, *[[1] * 5] * 3))]).t.tolist() == t


def test_triggers_keep_their_place():
    triggers = [Trigger(50, 3, True), Trigger(70_000, 0, False)]
    assert Evt3Decoder(VGA).decode(Evt3Encoder().encode(random_events(100), triggers))[1] == triggers


def test_the_cutter_keeps_every_word_within_its_limits():
    events, cutter = random_events(40_000, start=10**15), Evt3Cutter(3000, near=10**15)
    stream = Evt3Encoder().encode(events)
    pieces = [piece for part in cut_anywhere(stream, 9) for piece in cutter.cut(part)] + cutter.finish()
    np.testing.assert_array_equal(np.concatenate([piece.words for piece in pieces]), stream)
    decoder, done = Evt3Decoder(VGA), 0
    for piece in pieces:
        count = len(decoder.decode(piece.words)[0])
        assert piece.words.nbytes <= 3000
        assert not count or (piece.t == events.t[done] and events.t[done + count - 1] < piece.end)
        done += count


def test_libcaer_tells_a_wrap_from_a_stray_event():
    times = [2**31 - 10, 2**31 - 1_000_000, 2**31 - 1, 4]
    records = np.array([(5 << 17 | 6 << 2 | 3, t) for t in times], np.uint32).ravel()
    assert_same(
        decode_libcaer(records, 100), Events.of(np.array([*times[:3], 2**31 + 4]) + 100, [5] * 4, [6] * 4, [1] * 4)
    )


def test_libcaer_cmp_masks_run_down_a_column():
    events = decode_libcaer_cmp(words(0x2009, 0x0001, 0x1002, 0x3804, 0x4010, 0x5081, 0x5001), 10)
    assert_same(events, Events.of([4108] * 4, [9] * 4, [4, 16, 23, 24], [1, 0, 0, 0]))


@pytest.mark.parametrize("seed", range(20))
def test_random_bytes_never_leave_the_sensor(seed):
    data = np.random.default_rng(seed).bytes(8 * seed**2)
    events = decoded(cut_anywhere(np.frombuffer(data, "<u2"), 5, seed), Size(300, 200))
    assert len(events.inside(Size(300, 200))) == len(events)
    long = np.frombuffer(data, "<u4")
    assert len(decode_libcaer(long, 0)) == seed**2
    assert len(decode_libcaer_cmp(np.frombuffer(data, "<u2"), 0)) <= 4 * len(data)
    assert len(Evt2Decoder().decode(long[::2], long[1::2])[0]) <= 4 * len(data)
    cutter = Evt3Cutter(1000)
    assert sum(piece.words.nbytes for piece in cutter.cut(np.frombuffer(data, "<u2")) + cutter.finish()) == len(data)
    with contextlib.suppress(InputError):
        decode_legacy(data, bool(seed % 2))
