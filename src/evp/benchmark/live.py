"""The three nodes under the paper's full rig: 1280x720 at 20 Mev/s, an IMU at 400 Hz, RGB stamps at 100 Hz."""

import os
import signal
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from evlayout_ros.output.topics import MARKERS, WIREFRAME
from evnode.process import settle
from evp.benchmark.inputs import HD, SIZES, quiet, shaken_room
from evp.launching.ros_graph import Listener, launched, private_listener
from evstream.events import Events
from evstream.geometry.lens import pinhole
from evstream.messages import topics
from evstream.messages.serialisation import header_stamp
from evstream.recordings.arrays import write_npz
from evstream.recordings.bag_writer import SensorBagWriter
from evstream.samples import Device, Imu
from evt_ros.output.topics import GESTURE_SCORES

_RIG_US, _EVENTS_PER_SLICE, _RGB_PERIOD_US = 4_000_000, 50_000, 10_000
_NODES = ("bridge", "gesture", "layout")


def write_rig_bag(path: Path, with_rgb: bool) -> None:
    sequence = shaken_room(HD, 8.0)
    with closing(SensorBagWriter(path, HD, 0)) as bag:
        for part in sequence.setup():
            bag.add(part)
        for sample in sequence.samples(0, _RIG_US):
            if isinstance(sample, Events) and len(sample):
                # Where the motion gives fewer, events are repeated, so that the rate never lets up.
                bag.add(sample[np.arange(_EVENTS_PER_SLICE) * len(sample) // _EVENTS_PER_SLICE])
            elif isinstance(sample, Imu):
                bag.add(sample)
                if with_rgb and sample.t % _RGB_PERIOD_US == 0:
                    bag.add(replace(pinhole(HD, 1000.0, Device.RGB_CAMERA), t=sample.t))


def node_processes(parent: int) -> dict[str, int]:
    children = [
        int(pid) for file in Path(f"/proc/{parent}/task").glob("*/children") for pid in file.read_text().split()
    ]
    return {
        name: pid
        for pid in children
        for name in (*_NODES, "recorder")
        if f"/{name}_node\0" in Path(f"/proc/{pid}/cmdline").read_text()
    }


def _usage(pid: int) -> tuple[float, float]:
    """Seconds of CPU, and resident megabytes."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), int(fields[21]) * os.sysconf(
        "SC_PAGE_SIZE"
    ) / 1e6


class _Graph:
    def __init__(self, listener: Listener) -> None:
        self.listener, self.pids = listener, dict[str, int]()
        self.ages: dict[str, list[float]] = defaultdict(list)
        for name, topic in (
            ("gestures", GESTURE_SCORES),
            ("layout", WIREFRAME),
            ("RGB", topics.RGB_CAMERA_INFO),
        ):
            listener.subscribe_raw(topic, partial(self._note, name))
        listener.subscribe_raw(MARKERS, lambda _: None)  # As RViz would, so that they are made at their full rate.

    def _note(self, name: str, data: bytes) -> None:
        self.ages[name].append((time.time_ns() - header_stamp(data)) / 1e6)

    def watch(self, seconds: float) -> dict[str, str]:
        counters = (
            ("layout", "detections"),
            ("layout", "detections skipped"),
            *((node, name) for node in _NODES[1:] for name in ("packets lost", "packets shed")),
        )

        def counts() -> np.ndarray:
            # Diagnostics come once a second, so the watch starts and ends on fresh ones.
            self.listener.statuses.pop("/layout", None)
            self.listener.spin(2, lambda: "/layout" in self.listener.statuses or "layout" not in self.pids)
            return np.array([int(self.listener.values(f"/{node}").get(name, 0)) for node, name in counters])

        before, began, used = (counts(), time.monotonic(), {name: _usage(pid) for name, pid in self.pids.items()})
        self.ages.clear()
        self.listener.spin(seconds)
        (detections, skipped, *losses), elapsed = counts() - before, time.monotonic() - began
        now = {name: _usage(pid) for name, pid in self.pids.items()}
        played = len(self.ages["RGB"]) * _RGB_PERIOD_US / 1e6 or elapsed  # Without the pauses between laps.
        return {
            "packets lost or shed": str(sum(losses)),
            "detections a second": f"{detections / played:.1f}, with {skipped} skipped in all",
            "layouts, of RGB stamps": f"{len(self.ages['layout'])} of {len(self.ages['RGB'])}",
            **{
                f"{name}: latency, median and 99th percentile": "{:.0f} and {:.0f} ms".format(
                    *np.quantile(self.ages[name], (0.5, 0.99))
                )
                for name in ("gestures", "layout")
                if self.ages[name]
            },
            "share of a core": ", ".join(f"{name} {(now[name][0] - used[name][0]) / elapsed:.1%}" for name in now),
            "memory, before and after": ", ".join(
                f"{name} {used[name][1]:.0f} and {now[name][1]:.0f} MB" for name in now
            ),
        }


@contextmanager
def _running(**arguments: object) -> Iterator[tuple[_Graph, float]]:
    """The graph, and the seconds from its launch to its first result."""
    with private_listener() as listener, tempfile.TemporaryFile() as log:
        settle()
        graph, began = _Graph(listener), time.monotonic()
        with launched({"loop": True} | arguments, log) as launch:
            listener.spin(240, lambda: graph.ages["gestures"] or graph.ages["layout"] or launch.poll() is not None)
            started = time.monotonic() - began
            graph.pids = node_processes(launch.pid)
            listener.spin(3)
            yield graph, started


def live_graph(seconds: float) -> Iterator[tuple[str, str, str]]:
    """Rows of a case, a measure and its value."""
    with tempfile.TemporaryDirectory() as scratch:
        rig, plain, small = Path(scratch, "rig"), Path(scratch, "plain"), Path(scratch, "person.npz")
        write_rig_bag(rig, with_rgb=True)
        write_rig_bag(plain, with_rgb=False)
        write_npz(small, [quiet(SIZES[0]).events], SIZES[0])
        with _running(source=small, layout=False) as (graph, _):
            yield from (("128x128, gestures alone", *row) for row in list(graph.watch(min(seconds, 10)).items())[3:])
        with _running(source=rig) as (graph, started):
            yield "full rig", "launch to first result", f"{started:.1f} s"
            yield from (("full rig", *row) for row in graph.watch(seconds).items())
            os.kill(graph.pids["gesture"], signal.SIGKILL)
            killed = time.monotonic()
            graph.listener.spin(0.3)
            graph.ages.clear()
            graph.listener.spin(30, lambda: graph.ages["gestures"])
            yield (
                "gesture node killed",
                "back after",
                f"{time.monotonic() - killed:.1f} s, with {len(graph.ages['layout'])} layouts meanwhile",
            )
        with _running(source=plain) as (graph, _):
            yield from (("without RGB", *row) for row in graph.watch(min(seconds, 60)).items() if "layout:" in row[0])
        with _running(source=rig, rate=3) as (graph, _):
            yield from (("three times the rate", *row) for row in graph.watch(min(seconds, 60)).items())
            yield "three times the rate", "diagnostics", graph.listener.statuses["/layout"].message
            yield "three times the rate", "queues empty after the load stops", _recovery(graph)


def _recovery(graph: _Graph) -> str:
    from std_srvs.srv import Trigger

    client = graph.listener.node.create_client(Trigger, "/bridge/pause")
    client.wait_for_service(5)
    graph.listener.spin(5, client.call_async(Trigger.Request()).done)
    paused = last = time.monotonic()
    while time.monotonic() - last < 1:
        graph.ages.clear()
        last = time.monotonic() if graph.listener.spin(1, lambda: graph.ages["layout"]) else last
    return f"{last - paused:.2f} s"
