"""evp simulate"""

import argparse
from pathlib import Path

from evlayout_ros.simulation.sequence import MOTIONS
from evp import options as shared
from evp.datasets import simulated_sets
from evstream.events import Size
from evstream.outputs import new_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    scenes = parser.add_subparsers(dest="scene", required=True)

    def scene(name: str, summary: str, size: Size) -> argparse.ArgumentParser:
        own = scenes.add_parser(name, help=summary, description=summary)
        own.add_argument("out", type=Path, metavar="OUT", help="a new folder")
        own.add_argument("--seed", type=int, default=0)
        own.add_argument("--size", type=shared.size, default=size, metavar="WxH", help="default: %(default)s")
        return own

    people = scene("people", "a bag of people who gesture and do other things, with /truth/gestures", Size(128, 128))
    people.add_argument("--no-gestures", action="store_true", help="only what must not be taken for a gesture")
    room = scene("room", "a bag of a camera moving in a room, with all sensors and /truth/layout", Size(640, 360))
    room.add_argument("--motion", choices=MOTIONS, default="hand")
    room.add_argument(
        "--height", type=shared.between(0.2, 2.0), default=1.4, metavar="METRES", help="default: %(default)s"
    )
    room.add_argument(
        "--imu-offset", type=shared.between(0.0, 100.0), default=0.0, metavar="MS", help="stamp the IMU this late"
    )
    clips = scene("gesture-clips", "a folder per gesture, of clips from the same ranges as training", Size(128, 128))
    clips.add_argument(
        "--like-dvs128", action="store_true", help="framed as in DVS128 Gesture, with mild noise and true polarity"
    )
    windows = scene(
        "room-windows",
        "single windows of many rooms, with labels.json; by default from the same ranges as training",
        Size(1280, 720),
    )
    windows.add_argument(
        "--milliseconds", type=shared.between(0.1, 100.0), help="with --turn-rate: each window's length (default: 10)"
    )
    for own, seconds in ((people, 20.0), (room, 3.0)):
        own.add_argument("--seconds", type=shared.between(0.1, 86_400.0), default=seconds, help="default: %(default)s")
    for own, turn_rate in ((room, 2.0), (windows, None)):
        own.add_argument("--turn-rate", type=shared.between(0.0, 20.0), default=turn_rate, metavar="RAD/S")
        own.add_argument("--lux", type=shared.between(1.0, 100_000.0), default=300.0, help="default: %(default)s")
        own.add_argument(
            "--scenery",
            type=Path,
            metavar="DIR",
            help="photographed textures; only those that training leaves out are used",
        )
    for own in (clips, windows):
        own.add_argument("--count", type=shared.between(1, 1_000_000), default=100, help="default: %(default)s")


def main(options: argparse.Namespace) -> None:
    with new_output(options.out) as scratch:
        getattr(simulated_sets, options.scene.replace("-", "_"))(scratch, options)
    print(f"Wrote {options.out}")
