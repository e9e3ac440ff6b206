import time

import numpy as np
import pytest

from evbridge_ros.parameters import BridgeParameters
from evbridge_ros.sources.replay import Replay
from evstream.codecs.evt3_encoder import Piece
from evstream.recordings import open_recording
from support import SMALL, eventually, random_events, saved


@pytest.fixture
def replay(sink, start, tmp_path):
    def started(events, awaited=str, **settings):
        return start(
            Replay(
                sink, open_recording(saved(tmp_path / "a.npz", events)), BridgeParameters(**settings), awaited, print
            )
        )

    return started


@pytest.mark.parametrize("rate", [1, 4])
def test_nothing_is_sent_before_its_time_and_stamps_keep_the_pace(rate, replay, sink):
    events = random_events(50_000, SMALL, 1_000_000, start=7_000_000)
    player = replay(events, rate=rate)
    eventually(lambda: player.state == "finished")
    stamps = [stamp for _, stamp in sink.sent]
    assert time.time_ns() >= stamps[-1] and sink.sent[0][0].t == events.t[0]
    np.testing.assert_allclose(
        np.array(stamps) - stamps[0], [(piece.t - events.t[0]) * 1000 / rate for piece in sink.of(Piece)], atol=1
    )
    assert len(stamps) <= 250 / rate


def test_a_burst_is_split_below_the_packet_limit(replay, sink):
    player = replay(random_events(300_000, SMALL, 1000))
    eventually(lambda: player.state == "finished")
    assert 1 < len(sink.sent) < 10 and max(piece.words.nbytes for piece in sink.of(Piece)) <= 256_000


def test_it_waits_for_its_listeners_then_pauses_seeks_and_loops(replay, sink):
    absent = ["gesture"]
    player = replay(random_events(20_000, SMALL, 20_000_000), lambda: "".join(absent), loop=True)
    time.sleep(0.4)
    assert not sink.sent
    absent.clear()
    eventually(lambda: sink.sent)
    player.pause()
    eventually(lambda: player.state == "paused")
    count = len(sink.sent)
    player.seek(19.9)
    time.sleep(0.2)
    assert not any(len(piece.words) for piece in sink.of(Piece)[count:])
    player.resume()
    eventually(lambda: len(sink.sizes) == 3 and 0 < sink.of(Piece)[-1].t < 10**6)
    assert next(piece for piece in sink.of(Piece)[count:] if len(piece.words)).t > 19_890_000
