"""evp info"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import yaml

from evp import options as shared
from evp.tasks import open_annotated
from evstream.errors import InputError
from evstream.events import Events
from evstream.inference.model_file import ModelFile
from evstream.recordings import Recording
from evstream.samples import OTHER_SAMPLES, Calibration, Device


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="recordings, or .evmodel files")
    shared.add_reading(parser)


def main(options: argparse.Namespace) -> int:
    status = 0
    for path in options.paths:
        try:
            facts = (
                _model(ModelFile.load(path))
                if path.suffix == ".evmodel"
                else _recording(open_annotated(path, shared.reading_from(options)))
            )
            print(yaml.safe_dump({str(path): facts}, sort_keys=False, allow_unicode=True, width=110), end="")
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            status = 1
    return status


def _model(model: ModelFile) -> dict[str, object]:
    return {name: getattr(model, name) for name in ("task", "labels", "preprocessing", "network", "recipe", "metrics")}


def _recording(recording: Recording) -> dict[str, object]:
    counts: Counter[type] = Counter()
    first, last, brighter, is_calibrated = recording.first_time(), 0, 0, False
    for sample in recording.read():
        counts[type(sample)] += len(sample) if isinstance(sample, Events) else 1
        if isinstance(sample, Events):
            last, brighter = int(sample.t[-1]), brighter + int(sample.p.sum())
        is_calibrated |= (
            isinstance(sample, Calibration) and sample.device is Device.EVENT_CAMERA and sample.is_calibrated
        )
    facts: dict[str, object] = {
        "format": recording.format,
        "sensor": str(recording.size),
        "events": counts[Events],
        "brighter": brighter,
        "first time (us)": first,
        "last time (us)": last,
        "seconds": (last - first) / 1e6,
        "events per second": round(counts[Events] * 1e6 / max(last - first, 1)),
        "calibrated": is_calibrated,
    }
    return (
        facts
        | {name: counts[kind] for kind, name in OTHER_SAMPLES.items() if counts[kind]}
        | ({"assumed": recording.assumptions} if recording.assumptions else {})
        | ({"warnings": recording.warnings} if recording.warnings else {})
    )
