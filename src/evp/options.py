"""Command-line options that several commands take."""

import argparse
import math
from collections.abc import Callable
from typing import TypeVar

from evp.tasks import TASKS
from evstream.errors import InputError
from evstream.events import Size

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
    parser.add_argument("--topic", default="", help="the event topic, in a bag that has several")


def add_perception(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", choices=[task.name for task in TASKS])
    for task in TASKS:
        parser.add_argument(f"--{task.node}-model", default="", metavar="FILE")
    parser.add_argument("--params-file", default="", metavar="FILE", help="the nodes' parameters, as for a launch")
    add_topic(parser)
