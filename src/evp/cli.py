"""The `evp` command. Each subcommand is a module, imported only when it is used."""

import argparse
import importlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from evnode.process import start_lean
from evstream.errors import InputError

_COMMANDS = {
    "demo": "run the three nodes on a simulated scene",
    "launch": "start a launch file, such as bringup.launch.xml",
    "run": "find gestures and the layout in recordings, without ROS",
    "eval": "score recordings against their labels, and write a report",
    "convert": "write a recording as an .npz file or a bag",
    "info": "describe recordings and models",
    "simulate": "write labelled recordings of people or rooms",
    "train": "train a model from a recipe",
    "teach": "add your own gesture to a model",
    "import": "turn the published EvT+ weights into a model",
    "bench": "time every part against its baseline",
    "check": "check a launch's arguments; the launch files call it",
}


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """A command that is killed, or loses its terminal, removes its partial outputs as on Ctrl-C."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [own for own in (signal.SIGTERM, signal.SIGHUP) if is_main and signal.getsignal(own) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Our matrices are small, so these libraries' threads would only take the nodes' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # On a full disk, these two would log every frame.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if arguments == ["check"]:
        start_lean()  # Every launch waits for it.
    parser = argparse.ArgumentParser("evp", description="Gestures and room layout from an event camera.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    try:
        for name, summary in _COMMANDS.items():
            own = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
            if arguments[:1] == [name]:
                module = importlib.import_module(f"evp.commands.{name}_command")
                module.add_arguments(own)
        options = parser.parse_args(arguments)
        with _unwinding_on_signals():
            return module.main(options) or 0
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"error: {error.filename or 'evp'}: {error.strerror or error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 1
