"""evp launch"""

import argparse
import os

from evp.launching.ros_graph import launch_command


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="bringup.launch.xml, or that of one node")
    parser.add_argument("arguments", nargs="*", metavar="NAME:=VALUE")


def main(options: argparse.Namespace) -> None:
    command = launch_command(options.file, options.arguments)
    # Only a parent that sends Ctrl-C itself needs this flag; a terminal sends it to every node.
    command = [word for word in command if word != "--noninteractive" or not os.isatty(0)]
    os.execvp(command[0], command)
