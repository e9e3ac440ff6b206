"""evp teach"""

import argparse
import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from evp import options as shared
from evp.launching.parameter_files import resolved
from evp.tasks import open_annotated
from evstream.errors import InputError
from evstream.extras import require_training
from evstream.inference.model_file import ModelFile
from evstream.outputs import new_output
from evstream.recordings import Recording, find_recordings
from evt_ros.evaluation.label_files import tidy_label
from evt_ros.inference.gesture_model import GestureModel
from evt_ros.labels import NONE
from evt_ros.model import SHIPPED_MODEL, TASK, model_from
from evt_ros.parameters import GestureParameters
from evt_ros.recogniser import started_gestures
from evt_ros.training.lessons import Lesson, lessons_in
from evt_ros.training.regression_check import compared

_FEWEST, _MOST = 3, 50
_USUAL_MINUTES = 1.0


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
        "--minutes",
        type=shared.between(0.01, 60.0),
        default=_USUAL_MINUTES,
        help="how much to learn, as minutes of an idle core; a busy one takes longer (default: %(default)s)",
    )
    shared.add_reading(parser)


def main(options: argparse.Namespace) -> int:
    torch = require_training()
    from evstream.training.trainer import Trainer
    from evt_ros.training.teaching import TeachingTask

    label, settings = tidy_label(options.label), resolved(options.params_file).gesture
    if not re.fullmatch(r"\w{1,60}", label):
        raise InputError(f"a gesture's name is letters, digits and underscores, not {options.label!r}")
    paths = list(dict.fromkeys(path.resolve() for given in options.recordings for path in find_recordings(given)))
    if not _FEWEST <= len(paths) <= _MOST:
        raise InputError(f"teaching takes {_FEWEST} to {_MOST} different recordings, and there are {len(paths)}")
    with new_output(options.out) as scratch:
        *taught, left_out = recordings = [open_annotated(path, shared.reading_from(options)) for path in paths]
        lessons = [Lesson.of(label, recording, settings) for recording in recordings][:-1]
        given = ModelFile.load(options.model, TASK)
        task, old = TeachingTask(teachable(given), lessons, options.minutes / _USUAL_MINUTES), model_from(given)
        found = [_labels(old, recording, settings) for recording in recordings]
        lookalikes = _lookalikes(label, found, is_new=label not in old.labels)
        torch.set_num_threads(1)  # More would add up in another order, and give another model.
        print(f"Learning {label} from {len(taught)} recordings ...", flush=True)
        Trainer(task, "cpu").run()
        model = task.model_file({"label": label, "recordings": len(taught)})
        new = model_from(model)
        before, after = found[-1], _labels(new, left_out, settings)
        comparisons = list(compared(old, new, label, lessons_in(given), lookalikes))
        print("Clips that are right, before and after:")
        for own in comparisons:
            print(f"  {own.label:28} {own.before:3} -> {own.after:3} of {own.clips}")
        print(
            f"On {left_out.path.name}, which was left out, the model found "
            f"{', '.join(before) or 'nothing'} before and {', '.join(after) or 'nothing'} now."
        )
        if hurt := [own.label for own in comparisons if own.has_suffered]:
            raise InputError(f"no model was written, since {', '.join(hurt)} got worse; {label} is too much like it")
        if set(after) != {label} - {NONE}:
            raise InputError(
                f"no model was written, since {label} was not learned; record more takes, from other places"
            )
        checks = {own.label: [own.before, own.after, own.clips] for own in comparisons}
        metrics = {"left_out": {"before": before, "after": after}, "right_before_after_of": checks}
        replace(model, metrics=model.metrics | metrics).save(scratch)
    print(f"It worked. Use it with gesture_model:={options.out}")
    return 0


def teachable(model: ModelFile) -> ModelFile:
    """A model of release 0.1 has another network, so its lessons are taught afresh to the shipped one."""
    if not model.preprocessing.get("focus") or model.network.get("memory_windows"):
        return model
    print("This model has the network of release 0.1. What it was taught goes into the shipped model.")
    shipped = ModelFile.load(SHIPPED_MODEL)
    return replace(shipped, lessons=model.lessons, recipe=shipped.recipe | {"taught": model.recipe.get("taught", [])})


def _lookalikes(label: str, found: list[list[str]], is_new: bool) -> list[str]:
    """The other gestures that start in half of the recordings or more."""
    counts = Counter(name for own in found for name in sorted(set(own) - {label}))
    lookalikes = [name for name, count in counts.items() if count * 2 >= len(found)]
    for name in lookalikes:
        if is_new and all(set(own) == {name} for own in found):
            raise InputError(f"no model was written, since every recording shows {name}, which the model knows")
        print(
            f"warning: {label} resembles {name}, which starts in {counts[name]} of {len(found)} recordings",
            file=sys.stderr,
        )
    return lookalikes


def _labels(model: GestureModel, recording: Recording, settings: GestureParameters) -> list[str]:
    return [gesture.label for gesture in started_gestures(model, recording.events(), recording.size, settings)]
