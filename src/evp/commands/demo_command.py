"""evp demo"""

import argparse
import itertools
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from evp import cli
from evp.datasets.demo_scene import demo_bag
from evp.launching.ros_graph import launched, private_listener, require_ros
from evp.offline.narration import Narrator
from evp.offline.video import Video
from evstream.errors import InputError
from evstream.messages import topics
from evstream.messages.common import nanoseconds
from evstream.outputs import refuse_existing
from evt_ros.output.messages import STARTED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where the bag and the video go (default: a new evp_demo folder)"
    )
    parser.add_argument("--offline", action="store_true", help="run the same algorithms in this process, without ROS")
    parser.add_argument("--rviz", action="store_true", help="also start RViz")


def main(options: argparse.Namespace) -> int:
    if not options.offline:
        require_ros()
    names = (Path("evp_demo" + f"_{number}" * (number > 1)) for number in itertools.count(1))
    folder = options.out or next(name for name in names if not name.exists())
    bag, video, log = folder / "bag", folder / "demo.mp4", folder / "launch.log"
    for path in (bag, video, log):
        refuse_existing(path)
    source = demo_bag()
    folder.mkdir(parents=True, exist_ok=True)
    if options.offline:
        if status := cli.main(["run", str(source), f"--bag={bag}", f"--video={video}"]):
            return status
    else:
        _over_ros(bag, video, log, options.rviz)
    print(f"The bag is {bag} and the video is {video}")
    return 0


def _over_ros(bag: Path, video_path: Path, log_path: Path, with_rviz: bool) -> None:
    narrator, origin = Narrator(), list[int]()

    def seconds(message: Any) -> float:
        origin[:] = origin or [nanoseconds(message.header.stamp)]
        return (nanoseconds(message.header.stamp) - origin[0]) / 1e9

    def show(panel: str, image: Any) -> None:
        video.show(panel, image.data.reshape(image.height, image.width, 3), seconds(image))

    with (
        private_listener() as listener,
        closing(Video(video_path, ["layout", "gestures"])) as video,
        log_path.open("w") as log,
    ):
        listener.subscribe(
            topics.GESTURE_EVENTS,
            lambda own: narrator.gesture(seconds(own), own.label, own.state == STARTED, own.score),
        )
        listener.subscribe(
            topics.WIREFRAME, lambda own: narrator.layout(seconds(own), (line.kind for line in own.lines))
        )
        for panel, topic in (("layout", topics.LAYOUT_IMAGE), ("gestures", topics.GESTURE_IMAGE)):
            listener.subscribe(topic, partial(show, panel), 10)
        print(
            "Starting the bridge, gesture and layout nodes. The first time, they compile for a minute ...", flush=True
        )
        with launched({"source": "demo", "record": bag, "rviz": with_rviz}, log) as launch:
            try:
                listener.follow_replay(launch)
            except InputError as error:
                raise InputError(f"{error}; see {log_path}") from error
    narrator.finish()
