"""A kernel that loads in mid-stream stalls a node, for seconds if it must be compiled."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core import event

from evlayout_ros.detection.detector import load_detector
from evlayout_ros.estimator import LayoutEstimator, compile_estimator
from evstream.conditioning.conditioner import compile_filters
from evstream.messages.serialisation import deserialise, serialise
from evstream.messages.topics import EVENTS
from evstream.samples import Illuminance
from evstream.simulation import interference
from evstream.simulation.rng import Rng
from evstream.transport.stream_decoder import PacketStream, compile_decoders
from evt_ros.model import load_model
from evt_ros.recogniser import Recogniser, compile_recogniser
from support import VGA, clip_of, packet_fields, random_events


@pytest.mark.parametrize("node", ["gesture", "layout"])
def test_every_kernel_is_loaded_before_the_first_packet(node, tmp_path):
    events = interference.mixed(
        clip_of("arm_roll", 1, size=VGA).events,
        random_events(600_000, duration=100_000),
        interference.hot_pixels(VGA, 1_000_000, 9, 500, Rng(0)),
        interference.flicker(VGA, 1_000_000, 100, 1, Rng(0)),
    )
    packets = [serialise(EVENTS.type, fields) for fields in packet_fields(events, VGA, most_bytes=100_000)]
    (tmp_path / "packets").write_bytes(pickle.dumps(packets))
    done = subprocess.run([sys.executable, __file__, node, tmp_path / "packets"], capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("0\n", 0), done.stderr


def kernels_loaded_in_mid_stream(node, packets):
    compile_decoders()
    compile_filters()
    if node == "gesture":
        compile_recogniser(model := load_model())
        algorithm = Recogniser(model, VGA)
    else:
        compile_estimator()
        algorithm = LayoutEstimator(load_detector(), VGA)
    stream = PacketStream()
    with event.install_recorder("numba:compiler_lock") as loads:
        for index, data in enumerate(packets):
            algorithm.take(stream.decode(deserialise(EVENTS.type, data), algorithm.wanted_from).events)
            algorithm.take(Illuminance(0, 300 if index < 200 else 5))
        algorithm.flush()
    assert stream.skipped
    return len(loads.buffer)


if __name__ == "__main__":
    print(kernels_loaded_in_mid_stream(sys.argv[1], pickle.loads(Path(sys.argv[2]).read_bytes())))
