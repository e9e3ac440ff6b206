import time

import numpy as np
import pytest

from evbridge_ros.parameters import BridgeParameters
from evbridge_ros.sources.replay import RecordingSource, Replay
from evstream.codecs.evt3_encoder import Piece
from evstream.errors import InputError
from evstream.messages.sensors import SensorMessages
from evstream.recordings import open_recording
from evstream.transport.stream_decoder import PacketStream
from support import SMALL, as_message, eventually, random_events, saved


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


def test_a_seek_past_the_end_is_refused_and_changes_nothing(replay, sink):
    player = replay(random_events(2000, SMALL, 500_000))
    for seconds in (0.6, 1e8, -1, float("nan")):
        with pytest.raises(InputError, match=r"it ends at 0\.4|from 0 on"):
            player.seek(seconds)
    eventually(lambda: player.state == "finished")
    assert len(sink.sizes) == 1
    count = len(sink.sent)
    player.seek(0.4)
    eventually(lambda: len(sink.sent) > count)
    assert sink.sent[count][0].end > 400_000


def test_a_seek_as_a_lap_ends_is_not_lost(replay, sink):
    player, begin = replay(random_events(2000, SMALL, 400_000), loop=True, rate=100), sink.begin
    eventually(lambda: sink.sent)
    marks = []

    def seek_between_laps(size):
        if not marks:
            marks.append(len(sink.sent))
            player.seek(0.39)
        begin(size)

    sink.begin = seek_between_laps
    eventually(lambda: marks and any(len(piece.words) for piece in sink.of(Piece)[marks[0] :]))
    assert next(piece for piece in sink.of(Piece)[marks[0] :] if len(piece.words)).end > 390_000


def test_a_slow_replay_is_not_taken_for_silence(replay, sink):
    player = replay(random_events(2000, SMALL, 12_000), rate=0.01)
    eventually(lambda: player.state == "finished")
    messages, stream, kept_alive = SensorMessages(SMALL), PacketStream(), []
    for piece, stamp in sink.sent:
        stream.decode(as_message(messages.of(piece, stamp)[1]))
        kept_alive.append(stream.is_kept_alive)
    assert any(kept_alive) and kept_alive == [not len(piece.words) for piece in sink.of(Piece)]
    assert stream.restarts == stream.lost == 0


def test_a_recordings_time_unit_and_size_can_be_given(tmp_path):
    (tmp_path / "a.csv").write_text("t,x,y,p\n" + "".join(f"{5 + t},3,4,1\n" for t in range(100)))
    source = RecordingSource(BridgeParameters(source=str(tmp_path / "a.csv"), time_unit="ms", size="346x260"))
    assert (source.recording.first_time(), source.recording.size) == (5000, (346, 260))
    for settings in ({"size": "346"}, {"size": "0x5"}, {"time_unit": "h"}):
        with pytest.raises(InputError):
            BridgeParameters(**settings)
