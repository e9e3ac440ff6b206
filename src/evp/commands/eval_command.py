"""evp eval"""

import argparse
import json
import multiprocessing
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from evp import options as shared
from evp.evaluation.modes import Job, evaluate
from evp.evaluation.report import report, verdict
from evp.evaluation.session import Outcome
from evp.evaluation.summary import (
    FIGURES,
    Requirement,
    changes,
    lookup,
    read_baseline,
    summarise,
    task_summaries,
    value_of,
)
from evp.launching.ros_graph import require_ros
from evp.offline.run import model_of, settings_from
from evp.progress import Progress
from evp.tasks import chosen_tasks
from evstream.errors import InputError
from evstream.evaluation.figures import sample_count
from evstream.outputs import new_output, refuse_existing
from evstream.recordings import find_recordings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA", help="recordings, or folders of them")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for report.html and metrics.json")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--live",
        dest="mode",
        action="store_const",
        const="live",
        default="offline",
        help="play through the launch file, on a private domain",
    )
    mode.add_argument(
        "--stored",
        dest="mode",
        action="store_const",
        const="stored",
        help="score the results that the bags already hold",
    )
    parser.add_argument("--rate", type=shared.between(0.01, 100.0), default=1.0, help="the speed of --live")
    parser.add_argument("--jobs", type=shared.between(1, 256), default=1, help="recordings at a time")
    parser.add_argument("--baseline", type=Path, metavar="DIR", help="an earlier run to compare with")
    parser.add_argument(
        "--require",
        action="append",
        default=[],
        metavar="TEST",
        help="such as 'gestures.recall>=90' or 'layout.sAP>=baseline'",
    )
    shared.add_perception(parser)


def main(options: argparse.Namespace) -> int:
    requirements, settings = [Requirement(text) for text in options.require], settings_from(options)
    if not options.baseline and any(requirement.limit == "baseline" for requirement in requirements):
        raise InputError("--require compares with a baseline, so --baseline is needed")
    baseline = read_baseline(options.baseline) if options.baseline else {}
    metrics_path, report_path = options.out / "metrics.json", options.out / "report.html"
    refuse_existing(metrics_path)
    refuse_existing(report_path)
    if options.mode == "live":
        require_ros()
    costs = {task.name: model_of(task, settings).cost for task in chosen_tasks(options.only)}
    paths = list({path.resolve(): path for given in options.data for path in find_recordings(given)}.values())
    if not paths:
        raise InputError(f"there are no recordings in {', '.join(map(str, options.data))}")
    options.out.mkdir(parents=True, exist_ok=True)

    job = Job(options.mode, settings, options.only, shared.reading_from(options), options.params_file, options.rate)
    outcomes = [
        outcome for _, outcome in zip(Progress("recordings", paths), _outcomes(job, paths, options.jobs), strict=True)
    ]
    summaries = task_summaries(outcomes)
    metrics = summarise(options.mode, outcomes, summaries, costs)
    metrics["requirements"] = [requirement.check(metrics, baseline) for requirement in requirements]
    metrics["baseline"] = dict(changes(metrics, baseline))
    other_data = baseline and sorted(Path(own["path"]).name for own in baseline["recordings"]) != sorted(
        path.name for path in paths
    )
    metrics["notes"] = ["The baseline was measured on other recordings"] if other_data else []
    with new_output(metrics_path) as metrics_scratch, new_output(report_path) as report_scratch:
        metrics_scratch.write_text(json.dumps(metrics, indent=1))
        report_scratch.write_text(report(metrics, outcomes, summaries), "utf-8", "replace")

    headline, problems = verdict(metrics, summaries)
    print(headline)
    for name, figure in FIGURES.items():
        if (value := value_of(metrics, name)) is not None:
            print(f"  {name:36} {value:8g} {figure.unit} ({sample_count(lookup(metrics, name))})")
    guesses = Counter(subject for outcome in outcomes for subject in outcome.assumptions)
    problems += [f"Assumed the {subject} of {count} recordings; see the report" for subject, count in guesses.items()]
    if warned := sum(bool(outcome.warnings) for outcome in outcomes):
        problems.append(f"The report has warnings on {warned} recordings")
    for problem in problems:
        print(problem, file=sys.stderr)
    print(f"The report is {report_path}")
    return int(bool(metrics["unreadable"]) or not all(own["met"] for own in metrics["requirements"]))


def _outcomes(job: Job, paths: list[Path], jobs: int) -> Iterator[Outcome]:
    if jobs == 1 or job.mode == "live":
        yield from map(partial(evaluate, job), paths)
        return
    with ProcessPoolExecutor(min(jobs, len(paths)), multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(partial(evaluate, job), paths)
