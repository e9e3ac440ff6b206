"""libcaer_driver stamps packets in host time, and its IMU in the sensor's. It resets that clock 2 s after its start."""

from contextlib import closing

import numpy as np
import pytest

from evstream.events import SILENCE_US, Events
from evstream.messages import topics
from evstream.messages.common import header
from evstream.recordings import open_recording
from evstream.recordings.bag_writer import BagWriter
from evstream.samples import Imu

HOST_NS = 1_700_000_000 * 10**9


def packet(encoding, seq, stamp, base, t):
    """One event at `base` nanoseconds plus `t` microseconds."""
    if encoding == "libcaer":
        data = np.array([5 << 17 | 6 << 2 | 3, t], "<u4")
    else:
        base, data = base + t * 1000, np.array([0x0000, 0x1000, 0x2005, 0x3006], "<u2")
    fields = {"width": 346, "height": 260, "seq": seq, "time_base": base, "encoding": encoding}
    return fields | {"header": header(stamp, "camera"), "events": data.view(np.uint8)}


def read_back(path, encoding, clocks, imu_topic=topics.IMU):
    """`clocks` gives each packet's host time, time base and sensor time, and the stamp of an IMU sample with it."""
    with closing(BagWriter(path)) as bag:
        for seq, (stamp, base, t, imu_stamp) in enumerate(clocks):
            bag.write(topics.EVENTS, packet(encoding, seq, stamp, base, t), stamp)
            bag.write(imu_topic, {"header": header(imu_stamp, "imu")}, stamp)
    samples = list(open_recording(path).read())
    events = Events.join([own for own in samples if isinstance(own, Events)])
    return events.t, np.array([own.t for own in samples if isinstance(own, Imu)])


@pytest.mark.parametrize("encoding", ["libcaer", "libcaer_cmp"])
def test_its_imu_keeps_step_however_far_the_hosts_clock_has_drifted(encoding, tmp_path):
    times, drift = range(0, 200_000, 10_000), 900_000_000
    own = [(HOST_NS + drift + t * 1000, HOST_NS, t, HOST_NS + t * 1000) for t in times]
    np.testing.assert_array_equal(*read_back(tmp_path / "own", encoding, own))
    foreign = [(stamp, base, t, stamp) for stamp, base, t, _ in own]
    np.testing.assert_allclose(
        *read_back(tmp_path / "foreign", encoding, foreign, topics.IMU._replace(name="imu/data")), rtol=0, atol=1
    )


@pytest.mark.parametrize("encoding", ["libcaer", "libcaer_cmp"])
def test_the_reset_of_its_clock_is_a_restart(encoding, tmp_path):
    times = range(0, 100_000, 10_000)
    before = [(HOST_NS + t * 1000, 0, 7_000_000 + t, (7_000_000 + t) * 1000) for t in times]
    reset = HOST_NS + 100_000_000
    after = [(reset + t * 1000, reset, t, reset + t * 1000) for t in times]
    events, imu = read_back(tmp_path / "bag", encoding, before + after)
    assert np.diff(events).tolist() == [10_000] * 9 + [SILENCE_US] + [10_000] * 9
    np.testing.assert_array_equal(events, imu)
