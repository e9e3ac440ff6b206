"""The launch files, with every node in a process of its own."""

import json
import os
import shutil
import signal
import subprocess
import sys

import cv2
import pytest

from evlayout_ros.output.topics import LAYOUT_IMAGE, MARKERS, WIREFRAME
from evlayout_ros.wireframe import LINE_KINDS
from evp.benchmark.live import node_processes
from evp.launching.ros_graph import check_as_ros_reads_it, launch_command
from evstream.errors import InputError
from evstream.messages import topics
from evstream.recordings import open_recording
from evt_ros.output.topics import GESTURE_EVENTS, GESTURE_LABEL
from ros_support import START_SECONDS, call, collect, says, stamps, started
from support import ROOT, assert_same, clip_of, evp, read_all, saved, shared


def test_the_demo(demo, ros, tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "evp", "demo"], cwd=tmp_path, capture_output=True, text=True, timeout=400, check=True
    )
    assert [line.split()[3] for line in done.stdout.splitlines() if "started" in line] == [
        "right_hand_wave",
        "left_arm_clockwise",
        "hand_clapping",
    ]
    assert "ceiling" in done.stdout and "m high" in done.stdout
    assert cv2.VideoCapture(str(tmp_path / "evp_demo/demo.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) > 200
    assert_same(read_all(tmp_path / "evp_demo/bag"), read_all(demo), from_first=True)
    assert {"/layout/wireframe", "/layout/plan", "/gesture/events", "/tf", "/tf_static"} <= set(
        open_recording(tmp_path / "evp_demo/bag").types
    )


def test_a_real_wave_reaches_a_plain_subscriber(ros, launch):
    labels = collect(ros, GESTURE_LABEL)
    ros.follow_replay(process := launch(source=shared("gestures/right_hand_wave/user02_led.npz")))
    assert {label.data for label in labels} == {"none", "right_hand_wave"} and labels[-1].data == "none"
    count = len(labels)
    ros.spin(0.7)
    assert len(labels) == count and len(node_processes(process.pid)) == 3


def test_a_real_window_gives_markers_even_to_a_late_viewer(ros, launch):
    from rclpy.qos import DurabilityPolicy, QoSProfile

    ros.follow_replay(launch("layout.launch.xml", source=shared("rooms/corridor_corner.npz")))
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    arrays, transforms = (collect(ros, MARKERS, qos=latched), collect(ros, topics.TF_STATIC, qos=latched))
    assert ros.spin(10, lambda: arrays and transforms)
    assert {"", "junction"} < {marker.ns for marker in arrays[0].markers} <= {"", "junction", *LINE_KINDS}
    assert {marker.header.frame_id for marker in arrays[0].markers} == {transforms[0].transforms[0].child_frame_id}


def test_every_rgb_frame_gets_its_own_stamp_back(ros, launch, tmp_path, capsys):
    evp(capsys, "simulate", "room", tmp_path / "it's a room", "--seconds=1", "--seed=1")
    frames, layouts, markers, overlays = (
        collect(ros, topic) for topic in (topics.RGB_CAMERA_INFO, WIREFRAME, MARKERS, LAYOUT_IMAGE)
    )
    imu, lux = collect(ros, topics.IMU), collect(ros, topics.ILLUMINANCE)
    ros.follow_replay(launch(source=tmp_path / "it's a room", gesture=False, rate=0.5))
    assert (len(frames), len(imu), len(lux)) == (25, 400, 5) and ros.values("/layout")["IMU"] == "in use"
    assert stamps(layouts)[-25:] == stamps(frames) and set(stamps(array.markers[0] for array in markers)) <= set(
        stamps(layouts)
    )
    assert overlays[-1].encoding == "bgr8" and overlays[-1].width == 480 and stamps(overlays)[-1] in stamps(frames)
    assert layouts[-1].lines


@pytest.mark.parametrize("use_sim_time", [False, True])
def test_each_lap_gives_the_same_gesture(use_sim_time, ros, launch, tmp_path):
    gestures, clock = collect(ros, GESTURE_EVENTS), collect(ros, topics.CLOCK, qos=1)
    launch(
        source=saved(tmp_path / "a.npz", clip_of("arm_roll", 1.5).events),
        layout=False,
        loop=True,
        rate=2,
        use_sim_time=use_sim_time,
    )
    assert ros.spin(START_SECONDS, lambda: len(gestures) >= 6)
    assert [(own.id, own.state, own.label) for own in gestures[:6]] == [
        (lap, state, "arm_roll") for lap in (1, 2, 3) for state in (0, 1)
    ]
    assert len({own.score for own in gestures[:6:2]}) == 1 and bool(clock) == use_sim_time


def test_two_cameras_in_two_namespaces_and_the_replay_services(ros, launch, tmp_path):
    from event_perception.srv import Seek
    from std_srvs.srv import Trigger

    received = {}
    for namespace, label in (("left", "arm_roll"), ("right", "left_arm_clockwise")):
        received[label] = collect(ros, GESTURE_EVENTS, f"/{namespace}")
        launch(
            "gesture.launch.xml", source=saved(tmp_path / f"{label}.npz", clip_of(label).events), namespace=namespace
        )
    assert ros.spin(START_SECONDS, lambda: all(len(own) == 2 for own in received.values()))
    assert all(started(own) == [label] for label, own in received.items())
    assert (
        received["arm_roll"][0].header.frame_id == "left/event_camera_optical_frame"
        and "/right/gesture" in ros.statuses
    )
    assert not call(ros, Seek, "/left/bridge/seek", seconds=-1.0).success
    assert "it ends at 2.4" in call(ros, Seek, "/left/bridge/seek", seconds=9.0).message
    assert (
        call(ros, Trigger, "/left/bridge/pause").success and call(ros, Seek, "/left/bridge/seek", seconds=0.2).success
    )
    assert (
        ros.spin(5, lambda: ros.values("/left/bridge")["state"] == "paused")
        and call(ros, Trigger, "/left/bridge/resume").success
    )
    assert ros.spin(10, lambda: started(received["arm_roll"]) == ["arm_roll"] * 2)


def test_a_killed_node_comes_back_and_the_robot_stops_meanwhile(ros, launch, start_node, tmp_path):
    from geometry_msgs.msg import Twist

    speeds, layouts = [], collect(ros, WIREFRAME)
    ros.node.create_subscription(Twist, "cmd_vel", lambda twist: speeds.append(twist.linear.x), 1)
    start_node(sys.executable, ROOT / "examples/react_to_gestures.py")
    process = launch(
        source=saved(tmp_path / "a.npz", clip_of("right_hand_wave", 8).events), loop=True, record=tmp_path / "bag"
    )
    assert ros.spin(START_SECONDS, lambda: speeds[-1:] == [0.2] and layouts)
    os.kill(node_processes(process.pid)["gesture"], signal.SIGKILL)
    layouts.clear()
    assert ros.spin(5, lambda: speeds[-1] == 0) and layouts
    assert ros.spin(60, lambda: speeds[-1] == 0.2)
    os.kill(node_processes(process.pid)["recorder"], signal.SIGKILL)
    assert len(read_all(tmp_path / "bag")) > 10_000


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "give source:="),
        (["source:=nowhere.raw"], "nowhere.raw: No such file"),
        (["source:=topics", "gesture_model:=README.md"], "not a usable model"),
        (["source:=topics", "rviz:=true"], "needs the package rviz2"),
        (["source:=topics", "rate:=0"], "rate must be"),
        (["source:=topics", "record:=src"], "exists already"),
    ],
)
def test_a_bad_argument_stops_the_launch_before_any_node(arguments, words, ros):
    if "rviz:=true" in arguments and shutil.which("rviz2"):
        pytest.skip("RViz is installed")
    done = subprocess.run(
        launch_command("bringup.launch.xml", arguments), cwd=ROOT, capture_output=True, text=True, timeout=START_SECONDS
    )
    text = done.stdout + done.stderr
    assert done.returncode and words in text and "process started" not in text and "Traceback" not in text


@pytest.mark.parametrize(
    ("element", "words"),
    [
        ('<executable cmd="true"/>', "<executable> needs the real"),
        ("""<group if="$(var a '')"/>""", "two quotes"),
    ],
)
def test_the_runner_refuses_what_it_does_not_know(element, words, ros, tmp_path):
    (tmp_path / "a.xml").write_text(f"<launch>{element}</launch>")
    done = subprocess.run(
        [sys.executable, ROOT / "ros2_ws/launch_runner.py", tmp_path / "a.xml"], capture_output=True, text=True
    )
    assert done.returncode == 1 and words in done.stderr


def test_live_and_offline_evaluation_find_the_same_gestures(ros, tmp_path, capsys):
    evp(capsys, "simulate", "people", tmp_path / "people", "--seconds=10", "--seed=2")
    assert evp(capsys, "eval", tmp_path / "people", "--out", tmp_path / "offline").status == 0
    subprocess.run(
        [sys.executable, "-m", "evp", "eval", tmp_path / "people", "--live", "--rate=2", "--out", tmp_path / "live"],
        check=True,
        timeout=300,
    )
    offline, live = (json.loads((tmp_path / mode / "metrics.json").read_text()) for mode in ("offline", "live"))
    assert (
        live["recordings"][0]["gestures"]
        == [own | {"t": pytest.approx(own["t"], abs=0.005)} for own in offline["recordings"][0]["gestures"]]
        != []
    )
    assert live["latency_ms"]["gestures"]["of"] > 100 and live["recordings"][0]["streams"]["packets lost"] == 0


def test_a_wrong_topic_or_type_is_explained(ros, launch):
    from std_msgs.msg import String

    from evnode.links import message_class

    ros.node.create_publisher(message_class(topics.EVENTS.type), "/driver/events", 1)
    launch("gesture.launch.xml", events_topic="/typo")
    assert says(ros, "/gesture", "nobody publishes /typo; did you mean /driver/events?")
    ros.node.create_publisher(String, "/typo", 1)
    assert says(ros, "/gesture", "carries std_msgs/msg/String", 5)


def test_a_parameter_file_that_ros_would_refuse_is_refused_first(ros, tmp_path):
    (tmp_path / "p.yaml").write_text("a: {ros__parameters: {b: &c 1, d: *c}}")
    with pytest.raises(InputError, match=r"ROS cannot read .*alias"):
        check_as_ros_reads_it(tmp_path / "p.yaml")
    for preset in (ROOT / "config").glob("cameras/*.yaml"):
        check_as_ros_reads_it(preset)
