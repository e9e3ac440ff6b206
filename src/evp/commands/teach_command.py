"""evp teach"""

import argparse
import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from evp import options as shared
from evp.launching.parameter_files import resolved
from evstream.errors import InputError
from evstream.extras import require
from evstream.inference.model_file import ModelFile
from evstream.outputs import new_output
from evstream.recordings import Recording, find_recordings, open_recording
from evt_ros.evaluation.label_files import tidy_label
from evt_ros.model import SHIPPED_MODEL, TASK, GestureModel
from evt_ros.parameters import GestureParameters
from evt_ros.recogniser import started_gestures

_FEWEST, _MOST = 3, 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "label", help="a new gesture's name, a built-in one to adapt, or none for what should be ignored"
    )
    parser.add_argument(
        "recordings",
        nargs="+",
        type=Path,
        metavar="RECORDING",
        help="three to five, of a few seconds each; or a folder",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE")
    parser.add_argument(
        "--model",
        type=Path,
        default=SHIPPED_MODEL,
        metavar="FILE",
        help="the model to teach (default: the shipped one)",
    )
    parser.add_argument(
        "--params-file", default="", metavar="FILE", help="for a rotated or mirrored camera, or a region of interest"
    )
    parser.add_argument(
        "--minutes", type=shared.between(0.01, 60.0), default=1.3, help="time for learning (default: %(default)s)"
    )
    shared.add_topic(parser)


def main(options: argparse.Namespace) -> int:
    require("torch", "train"), require("onnx", "train")
    from evstream.training.trainer import Trainer
    from evt_ros.training.teaching import TeachingTask, lesson_from

    label, settings = tidy_label(options.label), resolved(options.params_file).gesture
    if not re.fullmatch(r"\w{1,60}", label):
        raise InputError(f"a gesture's name is letters, digits and underscores, not {options.label!r}")
    paths = list(dict.fromkeys(path.resolve() for given in options.recordings for path in find_recordings(given)))
    if not _FEWEST <= len(paths) <= _MOST:
        raise InputError(f"teaching takes {_FEWEST} to {_MOST} different recordings, and there are {len(paths)}")
    with new_output(options.out) as scratch:
        *taught, left_out = recordings = [open_recording(path, options.topic) for path in paths]
        base = ModelFile.load(options.model, TASK)
        task = TeachingTask(base, label, [lesson_from(recording, settings) for recording in recordings][:-1])
        old = GestureModel(base)
        answers = Counter(
            name for recording in taught for name in set(_labels(old, recording, settings)) if name != label
        )
        for name, count in answers.items():
            if count * 2 >= len(taught):
                print(
                    f"warning: {label} resembles {name}, which starts in {count} of {len(taught)} recordings",
                    file=sys.stderr,
                )
        Trainer(task, "cpu").run(options.minutes)
        model = task.model_file({"label": label, "recordings": len(taught)})
        before, after = (_labels(own, left_out, settings) for own in (old, GestureModel(model)))
        replace(model, metrics=model.metrics | {"left_out": {"before": before, "after": after}}).save(scratch)
    print(
        f"On {left_out.path.name}, which was left out, the model found "
        f"{', '.join(before) or 'nothing'} before and {', '.join(after) or 'nothing'} now."
    )
    worked = set(after) == {label} - {"none"}
    print(
        f"It worked. Use it with gesture_model:={options.out}"
        if worked
        else "That is not right yet. More recordings, from different places, should help."
    )
    return 0


def _labels(model: GestureModel, recording: Recording, settings: GestureParameters) -> list[str]:
    return [gesture.label for gesture in started_gestures(model, recording.events(), recording.size, settings)]
