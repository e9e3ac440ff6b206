"""One launch, and all that a robot may do to it. The last test kills it."""

import os
import random
import signal
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from evlayout_ros.output.topics import LAYOUT_IMAGE, WIREFRAME
from evp.benchmark.live import node_processes
from evp.launching.ros_graph import launched, private_listener
from evstream.geometry import frames
from evstream.geometry.lens import pinhole
from evstream.inference.model_file import ModelFile
from evstream.messages import topics
from evstream.messages.common import header
from evstream.messages.sensors import SensorMessages
from evstream.messages.serialisation import serialise
from evstream.samples import Device, Frame, Illuminance, Imu, Mounting
from evt_ros.model import SHIPPED_MODEL
from evt_ros.output.topics import GESTURE_EVENTS, GESTURE_LABEL, GESTURE_PEOPLE
from fuzzing import damaged
from ros_support import START_SECONDS, call, collect, says, set_parameter
from support import SMALL, calibration_file, clip_of, eventually, packet_fields

NODES = ("/gesture", "/layout")
EXTREMES = {
    float: (0.0, -1.0, 1e-320, 1e5, 1e200, -1e200, float("nan"), float("inf")),
    int: (0, 1, 3, 2048, 2**31 - 1),
    str: (
        "",
        "/",
        "mono",
        "libcaer",
        "libcaer_cmp",
        "nv21",
        "32FC1",
        "yuv422",
        "equidistant",
        frames.OPTICAL,
        "é" * 999,
    ),
}
ROBOT = """
/**:
  ros__parameters: {{robot_name: r1}}
amcl:
  ros__parameters: {{max_particles: 2000}}
bridge:
  ros__parameters: {{calibration: {calibration}}}
gesture:
  ros__parameters:
    frame_id: 00050423
    qos_overrides: {{/gesture/label: {{publisher: {{reliability: best_effort}}}}}}
layout:
  ros__parameters: {{autostart: false}}
"""


def change_state(ros, node, transition):
    from lifecycle_msgs.msg import Transition
    from lifecycle_msgs.srv import ChangeState

    return call(ros, ChangeState, f"{node}/change_state", transition=Transition(id=transition)).success


class Driver:
    """Publishes the sensors' topics reliably, and raw, so that it can send anything."""

    def __init__(self, ros):
        self.ros, self._publishers = ros, {}
        self.packets = packet_fields(clip_of("right_hand_wave", 1.5).events, SMALL)

    def publisher(self, topic, listeners=1):
        from evnode.links import message_class

        if topic not in self._publishers:
            self._publishers[topic] = own = self.ros.node.create_publisher(message_class(topic.type), topic.name, 500)
            assert self.ros.spin(START_SECONDS, lambda: own.get_subscription_count() >= listeners), topic
        return self._publishers[topic]

    def send(self, topic, message):
        self.publisher(topic).publish(serialise(topic.type, message))

    def withdraw(self, topic):
        self.ros.node.destroy_publisher(self._publishers.pop(topic))

    def until(self, condition, *messages):
        """Sends these again and again, so that nothing depends on when a subscription is ready."""
        deadline = time.monotonic() + START_SECONDS
        while not self.ros.spin(0.1, condition):
            assert time.monotonic() < deadline, [status.message for status in self.ros.statuses.values()]
            for topic, message in messages:
                self.send(topic, message)

    def wave_until(self, condition):
        """Lap after lap, and stops in the middle of one."""
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            for packet in self.packets:
                self.send(topics.EVENTS, packet)
                if self.ros.spin(0.002, condition):
                    return
        pytest.fail(str([status.message for status in self.ros.statuses.values()]))


@pytest.fixture(scope="module")
def robot():
    pytest.importorskip("rclpy", reason="needs ROS 2: use ros2_ws/run pytest")
    with tempfile.TemporaryDirectory() as name, private_listener() as ros, Path(name, "log").open("w") as log:
        folder = Path(name)
        (folder / "robot.yaml").write_text(ROBOT.format(calibration=calibration_file(folder / "lens.yaml", SMALL)))
        with launched({"source": "topics", "params_file": folder / "robot.yaml"}, log) as process:
            # As a lifecycle manager does: configure, then activate.
            managed = [change_state(ros, "/layout", transition) for transition in (1, 3)]
            (driver := Driver(ros)).publisher(topics.EVENTS, 2)
            yield SimpleNamespace(ros=ros, driver=driver, process=process, folder=folder, managed=managed)
        print(text := (folder / "log").read_text())
    assert "Traceback" not in text


@pytest.fixture
def no_node_dies(robot):
    before = node_processes(robot.process.pid)
    yield
    assert node_processes(robot.process.pid) == before


@pytest.mark.usefixtures("no_node_dies")
def test_lifecycle_requests_that_make_no_sense_are_refused(robot):
    from lifecycle_msgs.srv import GetState

    assert robot.managed == [True, True]
    for node in NODES:
        assert not any(change_state(robot.ros, node, transition) for transition in (0, 1, 2, 3, 5, 10, 255))
        assert call(robot.ros, GetState, f"{node}/get_state").current_state.label == "active"


@pytest.mark.usefixtures("no_node_dies")
def test_bad_parameters_are_refused(robot):
    from rcl_interfaces.msg import Parameter, ParameterValue
    from rcl_interfaces.srv import GetParameters, SetParameters

    os.mkfifo(pipe := robot.folder / "pipe")
    models = [("model", str(path)) for path in ("~nobody-at-all/m.evmodel", pipe, robot.folder, "a" * 5000)]
    for node in NODES:
        for name, value in (*models, ("model", None), ("threshold", float("nan")), ("threshold", [1, 2])):
            result = set_parameter(robot.ros, node, name, value)
            assert not result.successful and result.reason and "\n" not in result.reason
        unknown_type = [Parameter(name="threshold", value=ParameterValue(type=77))]
        assert (
            not call(robot.ros, SetParameters, f"{node}/set_parameters", parameters=unknown_type).results[0].successful
        )
        assert call(robot.ros, GetParameters, f"{node}/get_parameters", names=["model"]).values[0].string_value == ""


def test_people_have_directions_by_the_robots_parameter_file(robot):
    people = collect(robot.ros, GESTURE_PEOPLE)
    robot.driver.wave_until(lambda: sum(bool(message.detections) for message in people) > 2)
    message = next(message for message in people if message.detections)
    person = message.detections[0]
    centre, direction = person.bbox.center.position, person.results[0].pose.pose.position
    assert message.header.frame_id == "00050423" and int(person.id) > 0 and 0 < person.bbox.size_x <= 128
    assert person.results[0].hypothesis.class_id and 0 <= person.results[0].hypothesis.score <= 1
    assert 64.5 + 500 * direction.x / direction.z == pytest.approx(centre.x, abs=10)
    (label,) = robot.ros.node.get_publishers_info_by_topic(f"/{GESTURE_LABEL.name}")
    assert label.qos_profile.reliability.name == "BEST_EFFORT"


@pytest.mark.usefixtures("no_node_dies")
def test_the_overlay_is_drawn_on_a_webcams_pictures_and_on_compressed_ones(robot):
    driver, overlays, layouts = robot.driver, collect(robot.ros, LAYOUT_IMAGE), collect(robot.ros, WIREFRAME)
    driver.wave_until(lambda: layouts)
    yuyv = Frame.of(0, np.tile(np.uint8([[146, 73], [146, 192]]), (128, 64, 1)), "yuv422_yuy2")
    jpeg = cv2.imencode(".jpg", np.full((128, 128, 3), (40, 120, 255), np.uint8))[1].ravel()
    for topic, fields in (
        SensorMessages(SMALL).of(yuyv, 0),
        (topics.COMPRESSED_RGB_IMAGE, {"format": "jpeg", "data": jpeg}),
    ):
        for seed in range(10):
            bad = fields | {"data": np.frombuffer(damaged(fields["data"].tobytes(), random.Random(seed)), np.uint8)}
            driver.send(topic, bad)
            robot.ros.spin(0.03)
        fields["header"] = header(10**18, topic.type)
        driver.until(lambda: overlays and overlays[-1].header.frame_id == topic.type, (topic, fields))
        np.testing.assert_allclose(np.median(np.reshape(overlays[-1].data, (-1, 3)), 0), (40, 120, 255), atol=4)
        driver.withdraw(topic)


def test_a_wrong_type_and_a_second_publisher_are_named(robot):
    from std_msgs.msg import String

    from evnode.links import message_class

    ros = robot.ros
    wrong = ros.node.create_publisher(String, topics.ILLUMINANCE.name, 1)
    second = ros.node.create_publisher(message_class(topics.EVENTS.type), topics.EVENTS.name, 1)
    for node in NODES:
        assert says(ros, node, "illuminance carries std_msgs/msg/String, not sensor_msgs/msg/Illuminance")
        assert says(ros, node, "must have one publisher, but has /evp and /evp")
    for publisher in (wrong, second):
        ros.node.destroy_publisher(publisher)


def with_extremes(value, rng):
    if isinstance(value, dict):
        return {name: with_extremes(own, rng) for name, own in value.items() if name != "is_bigendian"}
    if isinstance(value, np.ndarray) and value.dtype == np.uint8:
        return np.frombuffer(damaged(value.tobytes(), rng), np.uint8) if rng.random() < 0.3 else value
    if isinstance(value, list | tuple | np.ndarray):
        return [with_extremes(own, rng) for own in value]
    kind = float if isinstance(value, float) else type(value)
    return rng.choice(EXTREMES[kind]) if rng.random() < 0.12 else value


@pytest.mark.usefixtures("no_node_dies")
def test_damaged_and_extreme_messages_on_every_topic_are_counted_and_skipped(robot):
    ros, driver, rng, messages = robot.ros, robot.driver, random.Random(0), SensorMessages(SMALL)
    collect(ros, LAYOUT_IMAGE)
    readings = (
        Imu(0, (0.1, 0.0, 0.0), (0.0, 0.0, 9.8), (0.0, 0.0, 0.0, 1.0)),
        Illuminance(0, 100.0),
        Frame.of(0, np.full((128, 128, 3), 99, np.uint8), "rgb8"),
        *(pinhole(SMALL, 100.0, device) for device in (Device.EVENT_CAMERA, Device.RGB_CAMERA)),
        *(Mounting(0, device, np.eye(4)) for device in (Device.IMU, Device.RGB_CAMERA)),
    )
    assert set_parameter(ros, "/layout", "camera_height", 1.4).successful
    assert set_parameter(ros, "/gesture", "use_sim_time", True).successful
    for packet in driver.packets[:150]:
        stamp = packet["header"]["stamp"]
        sound = [messages.of(reading, stamp["sec"] * 10**9 + stamp["nanosec"]) for reading in readings]
        driver.send(topics.EVENTS, packet)
        for topic, fields in (
            *sound,
            (topics.CLOCK, {"clock": stamp}),
            *[(topics.EVENTS, packet)] * (rng.random() < 0.1),
        ):
            data = serialise(topic.type, with_extremes(fields, rng))
            if rng.random() < 0.3:  # The middleware owns the first four bytes, and sends no more than a type may hold.
                data = (data[:4] + damaged(data[4:], rng) + bytes(4))[: len(data)]
            driver.send(topic, data)
        ros.spin(0.01)
    assert set_parameter(ros, "/gesture", "use_sim_time", False).successful
    ros.statuses.clear()
    spinning = messages.of(replace(readings[0], angular_velocity=(1e200, 0, 0)), 0)
    driver.until(lambda: all(says(ros, node, "imu: no IMU gives such values", 0) for node in NODES), spinning)
    for node in NODES:
        assert ros.values(node)["unexpected errors"] == "0", (robot.folder / "log").read_text()
        assert int(ros.values(node)["messages skipped"]) > 10


def test_a_respawn_keeps_the_live_model_ends_the_open_gesture_and_repeats_no_id(robot):
    ros, driver, shipped = robot.ros, robot.driver, ModelFile.load(SHIPPED_MODEL)
    labels = [label if label == "none" else f"my_{label}" for label in shipped.labels]
    replace(shipped, labels=labels).save(robot.folder / "m.evmodel")
    assert set_parameter(ros, "/gesture", "model", str(robot.folder / "m.evmodel")).successful
    gestures, people = collect(ros, GESTURE_EVENTS), collect(ros, GESTURE_PEOPLE)
    driver.wave_until(lambda: gestures and gestures[-1].state == gestures[-1].STARTED and gestures[-1].label in labels)
    os.kill(node_processes(robot.process.pid)["gesture"], signal.SIGKILL)
    ros.spin(0.5)
    before, people_before = list(gestures), {int(own.id) for message in people for own in message.detections}
    gestures.clear(), people.clear()
    driver.wave_until(lambda: any(own.state == own.STARTED for own in gestures) and people and people[-1].detections)
    left_open = {own.id for own in before} - {own.id for own in before if own.state == own.ENDED}
    assert ros.spin(START_SECONDS, lambda: left_open <= {own.id for own in gestures if own.state == own.ENDED})
    new = next(own for own in gestures if own.state == own.STARTED)
    assert new.label.startswith("my_") and new.id > max(own.id for own in before)
    assert min(int(own.id) for message in people for own in message.detections) > max(people_before)


def test_nodes_end_with_a_launcher_that_is_killed(robot):
    def has_ended(pid):
        try:
            return not Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            return True

    nodes = node_processes(robot.process.pid)
    robot.process.kill()
    eventually(lambda: all(map(has_ended, nodes.values())))
    assert len(nodes) == 2
