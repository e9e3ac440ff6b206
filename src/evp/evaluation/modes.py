"""The three ways to get a recording's results: run the algorithms, play it over ROS, or read them."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from evlayout_ros.estimator import Estimate, LayoutEstimator
from evlayout_ros.evaluation.label_files import LabelledLayout
from evp.evaluation.layout_scores import Found
from evp.evaluation.session import Outcome, Session
from evp.evaluation.truth import Truth
from evp.launching.parameter_files import Settings
from evp.launching.ros_graph import launched, private_listener
from evp.offline.run import OfflineRun, gesture_model
from evp.progress import Ticker
from evstream.errors import InputError
from evstream.events import Events
from evstream.health import Health
from evstream.messages import topics
from evstream.messages.common import Topic
from evstream.messages.serialisation import deserialise, header_stamp
from evstream.recordings import open_recording
from evstream.recordings.bag_storage import BagStorage
from evstream.recordings.bag_writer import BagWriter
from evstream.samples import Annotation
from evt_ros.recogniser import WindowResult

_indexes: dict[Path, dict[str, LabelledLayout]] = {}


@dataclass(frozen=True)
class Job:
    mode: str  # offline, live or stored
    settings: Settings
    only: str | None = None
    topic: str = ""
    params_file: str = ""
    rate: float = 1.0


def evaluate(job: Job, path: Path) -> Outcome:
    try:
        recording = open_recording(path, job.topic)
        labels = gesture_model(job.settings.gesture.model, job.settings.gesture.device).labels
        truth = Truth(recording, labels, _indexes)
        # Where only one task has labels, the other would only take time.
        labelled = {
            task for task, has in (("gestures", truth.intervals is not None), ("layout", truth.has_layouts)) if has
        }
        session = Session(recording, truth, {job.only} if job.only else labelled or {"gestures", "layout"}, labels)
        {"offline": _offline, "live": _live, "stored": _stored}[job.mode](job, session)
        return session.finish()
    except InputError as error:
        return Outcome(path, str(error))
    except OSError as error:
        return Outcome(path, f"{error.filename}: {error.strerror}")


def _found(estimator: LayoutEstimator, estimate: Estimate) -> Found:
    placement, window = estimate.placement, estimator.window
    walls = (
        dict(zip(estimate.tracked.line_ids[placement.wall_lines].tolist(), placement.distances.tolist(), strict=True))
        if placement
        else {}
    )
    length = {"window_ms": float(window.t[-1] - window.t[0]) / 1000} if len(window) else {}
    return Found(
        estimate.t, estimate.tracked, estimator.tracker.at(estimate.t, hidden_too=True).wireframe, walls, length
    )


def _offline(job: Job, session: Session) -> None:
    run = OfflineRun(session.recording, job.settings, next(iter(session.tasks)) if len(session.tasks) == 1 else None)
    work, ticker, due = session.outcome.work, Ticker(), list[int]()

    def answer(times: list[int]) -> None:
        for t in times:
            assert run.estimator
            session.layouts.found(_found(run.estimator, run.estimator.estimate_at(t)))

    for item in run:
        if isinstance(item, WindowResult):
            assert run.recogniser
            work.update(
                {
                    "gesture windows": 1,
                    "active windows": int(len(item.window.tokens) > 0),
                    "tokens": len(item.window.tokens),
                }
            )
            session.gestures.scores(item.window.end, run.recogniser.model.labels, item.scores)
            for gesture in item.changes:
                session.gestures.change(gesture.t, gesture.label, gesture.started, gesture.score)
        elif isinstance(item, Estimate):
            session.layouts.count_lines(item.t, len(item.tracked.line_ids))
        else:
            # A label is answered once the algorithm has had the events that it came with.
            answer(due)
            due = session.sample(item)
            ticker.say(f"{session.recording.path}: {session.outcome.seconds:.0f} s done")
    answer(due + session.at_end())
    work.update({f"{task} seconds": seconds for task, seconds in run.seconds_in.items()})
    work["layout windows"] = run.estimator.detections if run.estimator else 0
    for algorithm in run.algorithms.values():
        algorithm.describe(health := Health())
        session.outcome.warnings += [problem for problem in health.problems if problem not in session.outcome.warnings]


def _stored(job: Job, session: Session) -> None:
    types = getattr(session.recording, "types", {})
    present = {
        task
        for task, topic in (
            ("gestures", topics.GESTURE_SCORES),
            ("gestures", topics.GESTURE_EVENTS),
            ("layout", topics.WIREFRAME),
        )
        if any(name.endswith(topic.name) for name in types)
    }
    if not present & session.tasks:
        raise InputError(f"{session.recording.path} holds no results of ours for {' or '.join(sorted(session.tasks))}")
    session.tasks &= present
    for sample in session.recording.read():
        session.sample(sample)
        if isinstance(sample, Annotation) and not sample.is_truth:
            session.message(sample.t, sample.message)
    session.at_end()


def _live(job: Job, session: Session) -> None:
    """Results wait in a scratch bag, and are scored once the nodes no longer need the cores."""
    outputs = {"gestures": (topics.GESTURE_EVENTS, topics.GESTURE_SCORES), "layout": (topics.WIREFRAME,)}
    arguments = {
        "source": session.recording.path.absolute(),
        "bag_topic": job.topic,
        "rate": job.rate,
        "loop": False,
        "params_file": job.params_file,
        "gesture": "gestures" in session.tasks,
        "layout": "layout" in session.tasks,
        "use_sim_time": False,
        "gesture_model": job.settings.gesture.model,
        "layout_model": job.settings.layout.model,
    }
    with tempfile.TemporaryDirectory() as scratch, private_listener() as listener:
        with closing(BagWriter(Path(scratch, "results"))) as bag, Path(scratch, "log").open("w") as log:

            def keep(task: str, topic: Topic, data: bytes) -> None:
                bag.write(topic, data, now := time.time_ns())
                if topic != topics.GESTURE_EVENTS:
                    session.outcome.latencies_ms[task].append((now - header_stamp(data)) / 1e6)

            for task in session.tasks:
                for topic in outputs[task]:
                    listener.subscribe_raw(topic, partial(keep, task, topic))
            with launched(arguments, log) as launch:
                listener.follow_replay(launch)
                listener.spin(1.1)  # For one more round of diagnostics.
        for counts in map(listener.values, ("/gesture", "/layout")):
            session.outcome.streams.update(
                {name: int(counts.get(name, 0)) for name in ("packets lost", "packets shed", "detections skipped")}
            )
        origin, stored = (
            int(listener.values("/bridge")["first event stamp (ns)"]),
            BagStorage(Path(scratch, "results"), session.outcome.warnings.append),
        )
        first = session.recording.first_time()
        results = (
            (first + round((header_stamp(data) - origin) * job.rate / 1000), deserialise(stored.types[name], data))
            for name, data in stored.messages(stored.types)
        )
        _replay_with(session, results)


def _replay_with(session: Session, results: Iterator[tuple[int, Any]]) -> None:
    result = next(results, None)
    for sample in session.recording.read():
        session.sample(sample)
        while result and isinstance(sample, Events) and result[0] < sample.t[-1]:
            session.message(*result)
            result = next(results, None)
    session.at_end()
    for left in filter(None, chain([result], results)):
        session.message(*left)
