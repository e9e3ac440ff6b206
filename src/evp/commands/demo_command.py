"""evp demo"""

import argparse
import itertools
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from evnode.task import PerceptionTask
from evp import cli
from evp.datasets.demo_scene import demo_bag
from evp.launching.parameter_files import demo_parameters
from evp.launching.ros_graph import launched, private_listener, require_ros
from evp.offline.narration import Narration
from evp.offline.video import Video
from evp.tasks import TASKS
from evstream.errors import InputError
from evstream.messages.common import Topic, nanoseconds
from evstream.outputs import refuse_existing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where the bag and the video go (default: a new evp_demo folder)"
    )
    parser.add_argument("--offline", action="store_true", help="run the same algorithms in this process, without ROS")
    parser.add_argument("--rviz", action="store_true", help="also start RViz")


def main(options: argparse.Namespace) -> int:
    if not options.offline:
        require_ros()
    names = (Path(f"evp_demo_{number}" if number > 1 else "evp_demo") for number in itertools.count(1))
    folder = options.out or next(name for name in names if not name.exists())
    bag, video, log = folder / "bag", folder / "demo.mp4", folder / "launch.log"
    for path in (bag, video, log):
        refuse_existing(path)
    source = demo_bag()
    folder.mkdir(parents=True, exist_ok=True)
    if options.offline:
        outputs = [f"--bag={bag}", f"--video={video}"]
        if status := cli.main(["run", str(source), f"--params-file={demo_parameters()}", *outputs]):
            return status
    else:
        _over_ros(bag, video, log, options.rviz)
    print(f"The bag is {bag} and the video is {video}")
    return 0


def _over_ros(bag: Path, video_path: Path, log_path: Path, with_rviz: bool) -> None:
    narration, origin = Narration(), list[int]()

    def seconds(message: Any) -> float:
        origin[:] = origin or [nanoseconds(message.header.stamp)]
        return (nanoseconds(message.header.stamp) - origin[0]) / 1e9

    def narrate(task: PerceptionTask, topic: Topic, message: Any) -> None:
        narration.narrators[task].message(topic, message, seconds(message))

    def show(panel: str, image: Any) -> None:
        video.show(panel, image.data.reshape(image.height, image.width, 3), seconds(image))

    with (
        private_listener() as listener,
        closing(Video(video_path, [task.name for task in reversed(TASKS)])) as video,
        log_path.open("w") as log,
    ):
        for task in TASKS:
            for topic in (*task.topics.results, *task.narrator.views):
                listener.subscribe(topic, partial(narrate, task, topic))
            listener.subscribe(task.topics.overlay, partial(show, task.name), 10)
        print("Starting the nodes. The first time, they compile for a minute ...", flush=True)
        with launched({"source": "demo", "record": bag, "rviz": with_rviz}, log) as launch:
            try:
                listener.follow_replay(launch)
            except InputError as error:
                raise InputError(f"{error}; see {log_path}") from error
    narration.finish()
