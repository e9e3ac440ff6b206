"""Command-line options that several commands take."""

import argparse
import math
from collections.abc import Callable
from typing import TypeVar

from evp.tasks import TASKS, ReadOptions
from evstream.errors import InputError
from evstream.events import Size
from evstream.tables import MICROSECONDS_PER

Number = TypeVar("Number", int, float)


def between(low: Number, high: Number) -> Callable[[str], Number]:
    def number(text: str) -> Number:
        value = type(low)(text)
        if not (math.isfinite(value) and low <= value <= high):
            raise argparse.ArgumentTypeError(f"must be from {low:g} to {high:g}")
        return value

    return number


def size(text: str) -> Size:
    width, height = map(int, text.lower().split("x"))
    try:
        return Size(width, height).checked()
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def add_topic(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--topic", default="", help="the event topic or camera, in a recording that has several")


def add_reading(parser: argparse.ArgumentParser) -> None:
    add_topic(parser)
    parser.add_argument("--time-unit", choices=MICROSECONDS_PER, default="", help="of the times in a table of events")
    parser.add_argument("--size", type=size, metavar="WxH", help="the sensor's, such as 1280x720")


def reading_from(options: argparse.Namespace) -> ReadOptions:
    return ReadOptions(options.topic, options.time_unit, options.size)


def add_perception(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", choices=[task.name for task in TASKS])
    for task in TASKS:
        parser.add_argument(f"--{task.node}-model", default="", metavar="FILE")
    parser.add_argument("--params-file", default="", metavar="FILE", help="the nodes' parameters, as for a launch")
    add_reading(parser)
