"""The perception nodes on another process's packets, and the bridge on a legacy driver's."""

import json
import os
import random
import signal
import time
from dataclasses import replace
from pathlib import Path

import pytest

from evlayout_ros.detection.detector import SHIPPED_MODEL as LAYOUT_MODEL
from evlayout_ros.output.topics import WIREFRAME
from evstream.events import Events
from evstream.inference.model_file import ModelFile
from evstream.messages import topics
from evstream.messages.serialisation import deserialise, serialise, typestore
from evstream.recordings import open_recording
from evstream.recordings.bag_storage import BagStorage
from evstream.transport.stream_decoder import PacketStream
from evt_ros.model import SHIPPED_MODEL
from evt_ros.output.topics import GESTURE_EVENTS, GESTURE_IMAGE, GESTURE_SCORES
from fuzzing import damaged
from ros_support import START_SECONDS, call, collect, executable, says, set_parameter, started
from support import SMALL, VGA, assert_same, clip_of, every_topic, packet_fields, random_events, shared


def driver(ros, listeners, reliable=False):
    from rclpy.qos import QoSProfile, ReliabilityPolicy

    from evnode.links import message_class

    qos = QoSProfile(depth=1000, reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT)
    publisher = ros.node.create_publisher(message_class(topics.EVENTS.type), topics.EVENTS.name, qos)
    assert ros.spin(START_SECONDS, lambda: publisher.get_subscription_count() == listeners)
    ros.spin(0.5)
    return publisher


def play(publisher, packets, pause=0.002):
    for packet in packets:
        publisher.publish(serialise(topics.EVENTS.type, packet))
        time.sleep(pause)


def test_our_definitions_hash_as_the_installed_ones_do(ros):
    from ament_index_python import get_package_share_directory

    assert (
        typestore().hash_rihs01(topics.EVENTS.type)
        == "RIHS01_d6fa176260b1f37e5a40845305315e150a0f18191241eb64f407442aa29844aa"
    )
    if os.environ["ROS_DISTRO"] == "humble":
        pytest.skip("Humble has no type hashes")
    for kind in {topic.type for topic in every_topic()}:
        package, name = kind.split("/", 1)
        hashes = json.loads(Path(get_package_share_directory(package), f"{name}.json").read_text())["type_hashes"]
        assert {"type_name": kind, "hash_string": typestore().hash_rihs01(kind)} in hashes


def test_every_real_bag_plays_through_both_nodes_from_a_best_effort_driver(ros, launch):
    bags = sorted(shared("recordings/bags").iterdir())
    scores, layouts, gestures = (collect(ros, topic) for topic in (GESTURE_SCORES, WIREFRAME, GESTURE_EVENTS))
    launch(source="topics")
    publisher = driver(ros, 2)
    for path in bags:
        recording, storage = open_recording(path), BagStorage(path, print)
        scores.clear(), layouts.clear()
        stored = [data for _, data in storage.messages([recording.topic])]
        play(
            publisher,
            [bytes(typestore().ros1_to_cdr(data, topics.EVENTS.type)) if storage.is_ros1 else data for data in stored],
            0.003,
        )
        assert ros.spin(20, lambda: scores and layouts), path
        ros.spin(0.6)
        assert (layouts[-1].width, layouts[-1].height) == recording.size
    assert not gestures and ros.values("/gesture")["bad packets"] == ros.values("/layout")["bad packets"] == "0"


def test_bad_packets_silence_and_a_change_of_publisher(ros, start_node):
    gestures, overlays, packets = (
        collect(ros, GESTURE_EVENTS),
        collect(ros, GESTURE_IMAGE),
        packet_fields(clip_of("arm_roll", 1.5).events, SMALL),
    )
    start_node(executable("gesture_node"), "--ros-args", "-p", "frame_id:=mine")
    for lap, reliable in enumerate((True, False), 1):
        publisher = driver(ros, 1, reliable)
        play(publisher, [packets[0] | {"encoding": "evt9"}, packets[0] | {"width": 0}, *packets])
        assert ros.spin(
            10, lambda: len(gestures) == 2 * lap and ros.values("/gesture").get("bad packets") == str(2 * lap)
        )
        ros.node.destroy_publisher(publisher)
    assert started(gestures) == ["arm_roll"] * 2 and gestures[0].header.frame_id == "mine"
    assert 20 < gestures[0].region.width <= 128 and overlays[0].encoding == "bgr8"


def test_lifecycle_and_parameters(ros, start_node, tmp_path):
    from lifecycle_msgs.msg import Transition
    from lifecycle_msgs.srv import ChangeState, GetState
    from rcl_interfaces.srv import DescribeParameters

    def change(label):
        return call(ros, ChangeState, "/gesture/change_state", transition=Transition(label=label)).success

    gestures, packets = (collect(ros, GESTURE_EVENTS), packet_fields(clip_of("arm_roll", 1.5).events, SMALL))
    start_node(executable("gesture_node"))
    publisher = driver(ros, 1, reliable=True)
    assert call(ros, GetState, "/gesture/get_state").current_state.label == "active"
    assert (
        "score"
        in call(ros, DescribeParameters, "/gesture/describe_parameters", names=["threshold"]).descriptors[0].description
    )
    for name, value, words in (
        ("threshold", 2.0, "0.5 to 1"),
        ("rotation", 90, "unconfigured"),
        ("model", str(LAYOUT_MODEL), "is a layout model"),
    ):
        assert words in set_parameter(ros, "/gesture", name, value).reason
    play(publisher, packets)
    assert ros.spin(10, lambda: len(gestures) == 2)

    renamed = ModelFile.load(SHIPPED_MODEL)
    replace(renamed, labels=[label.replace("arm_roll", "spin") for label in renamed.labels]).save(
        tmp_path / "m.evmodel"
    )
    assert set_parameter(ros, "/gesture", "model", str(tmp_path / "m.evmodel")).successful
    play(publisher, packets)
    assert ros.spin(10, lambda: len(gestures) == 4) and started(gestures) == ["arm_roll", "spin"]

    assert change("deactivate") and ros.spin(5, lambda: not publisher.get_subscription_count())
    assert change("cleanup") and set_parameter(ros, "/gesture", "rotation", 90).successful
    assert change("configure") and change("activate") and ros.spin(5, publisher.get_subscription_count)


def test_a_node_that_is_stalled_sheds_and_recovers(ros, start_node):
    process = start_node(executable("layout_node"))
    publisher, packets = (
        driver(ros, 1, reliable=True),
        packet_fields(random_events(4_500_000, duration=9_000_000), VGA),
    )
    play(publisher, packets[:50])
    # Packets pile up while the node is stopped. It runs just long enough to receive some, and stalls again.
    for sent in range(100, 1100, 50):
        process.send_signal(signal.SIGSTOP)
        for packet in packets[sent - 50 : sent]:
            publisher.publish(serialise(topics.EVENTS.type, packet))
        for running, stalled in ((0.002, 0.01), (0.004, 0.5)):
            process.send_signal(signal.SIGCONT)
            time.sleep(running)
            process.send_signal(signal.SIGSTOP)
            time.sleep(stalled)
        process.send_signal(signal.SIGCONT)
        if ros.spin(1.2, lambda: int(ros.values("/layout").get("packets shed", 0)) > 0):
            break
    assert int(ros.values("/layout").get("packets shed", 0)) > 0
    for first in range(sent, len(packets), 50):
        play(publisher, packets[first : first + 50], 0.004)
        if says(ros, "/layout", "OK", 0.01):
            return
    pytest.fail(ros.statuses["/layout"].message)


def test_a_legacy_driver_is_republished(ros, launch):
    from builtin_interfaces.msg import Time
    from dvs_msgs.msg import Event, EventArray
    from rclpy.serialization import serialize_message

    events, packets = random_events(600, SMALL, start=10**15), []
    ros.subscribe_raw(topics.EVENTS, packets.append)
    publisher = ros.node.create_publisher(EventArray, "/dvs/events", 100)
    launch("bridge.launch.xml", source="legacy")
    assert ros.spin(START_SECONDS, publisher.get_subscription_count)
    ros.spin(0.5)
    rows = [
        Event(x=x, y=y, polarity=bool(p), ts=Time(sec=t // 10**6, nanosec=t % 10**6 * 1000))
        for t, x, y, p in zip(*(column.tolist() for column in events.columns), strict=True)
    ]
    for first in range(0, 600, 50):
        publisher.publish(EventArray(width=128, height=128, events=rows[first : first + 50]))

    def received():
        stream = PacketStream()
        return Events.join([stream.decode(deserialise(topics.EVENTS.type, data)).events for data in packets])

    assert ros.spin(START_SECONDS, lambda: len(received()) >= len(events))
    assert_same(received(), events, from_first=True)
    assert deserialise(topics.EVENTS.type, packets[0]).header.stamp.sec == 10**9

    rng, sound = random.Random(0), serialize_message(EventArray(width=128, height=128, events=rows[:20]))
    for _ in range(100):
        publisher.publish(sound[:4] + damaged(sound[4:], rng) + bytes(4))
    publisher.publish(EventArray(width=5000, height=1, events=rows[:1]))
    assert says(ros, "/bridge", "5000x1 is not supported") and ros.values("/bridge")["unexpected errors"] == "0"
