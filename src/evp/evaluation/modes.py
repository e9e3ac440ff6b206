"""The three ways to get a recording's results: run the algorithms, play it over ROS, or read them."""

import tempfile
import time
from array import array
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from evnode.task import PerceptionTask
from evp.evaluation.session import Outcome, Session
from evp.launching.parameter_files import Settings
from evp.launching.ros_graph import launched, private_listener
from evp.offline.run import OfflineRun, TaskResult, model_of
from evp.progress import Ticker
from evp.tasks import TASKS, ReadOptions, chosen_tasks, open_annotated
from evstream.errors import InputError
from evstream.evaluation.scorer import Extent
from evstream.events import Events
from evstream.messages.common import Topic
from evstream.messages.serialisation import deserialise, header_stamp
from evstream.recordings.bag_storage import BagStorage
from evstream.recordings.bag_writer import BagWriter
from evstream.samples import Annotation


@dataclass(frozen=True)
class Job:
    mode: str  # offline, live or stored
    settings: Settings
    only: str | None = None
    reading: ReadOptions = ReadOptions()
    params_file: str = ""
    rate: float = 1.0


def evaluate(job: Job, path: Path) -> Outcome:
    try:
        recording = open_annotated(path, job.reading)
        session = Session(
            recording, job.reading, {task: model_of(task, job.settings) for task in chosen_tasks(job.only)}
        )
        {"offline": _offline, "live": _live, "stored": _stored}[job.mode](job, session)
        return session.finish()
    except InputError as error:
        return Outcome(Extent(path), str(error))
    except OSError as error:
        return Outcome(Extent(path), f"{error.filename}: {error.strerror}")


def _offline(job: Job, session: Session) -> None:
    run, outcome, ticker = OfflineRun(session.recording, job.settings, session.scorers), session.outcome, Ticker()
    for task, scorer in session.scorers.items():
        scorer.watch(run.algorithms[task])
    for item in run:
        if isinstance(item, TaskResult):
            session.scorers[item.task].result(item.result)
        else:
            session.sample(item)
            ticker.say(f"{session.recording.path}: {outcome.extent.seconds:.0f} s done")
    outcome.seconds_in = run.seconds_in
    outcome.warnings += run.problems()


def _stored(job: Job, session: Session) -> None:
    held = session.recording.annotation_topics
    present = {task: scorer for task, scorer in session.scorers.items() if held.intersection(task.topics.results)}
    if not present:
        names = " or ".join(task.name for task in session.scorers)
        raise InputError(f"{session.recording.path} holds no results of ours for {names}")
    session.scorers = present
    for sample in session.recording.read():
        session.sample(sample)
        if isinstance(sample, Annotation):
            session.message(sample)


def _live(job: Job, session: Session) -> None:
    """Results wait in a scratch bag, and are scored once the nodes no longer need the cores."""
    outcome = session.outcome
    with tempfile.TemporaryDirectory() as scratch, private_listener() as listener:
        with closing(BagWriter(Path(scratch, "results"))) as bag, Path(scratch, "log").open("w") as log:

            def keep(task: PerceptionTask, topic: Topic, data: bytes) -> None:
                bag.write(topic, data, now := time.time_ns())
                if topic == task.topics.results[0]:
                    outcome.latencies_ms.setdefault(task.name, array("f")).append((now - header_stamp(data)) / 1e6)

            for task in session.scorers:
                for topic in task.topics.results:
                    listener.subscribe_raw(topic, partial(keep, task, topic))
            with launched(_launch_arguments(job, session), log) as launch:
                listener.follow_replay(launch)
                listener.spin(1.1)  # For one more round of diagnostics.
        for task in TASKS:
            counts = listener.values(f"/{task.node}")
            names = ("packets lost", "packets shed", *task.skip_counters)
            outcome.streams.update({name: int(counts.get(name, 0)) for name in names})
        origin, first = int(listener.values("/bridge")["first event stamp (ns)"]), session.recording.first_time()
        stored = BagStorage(Path(scratch, "results"), outcome.warnings.append)
        known = {f"/{topic.name}": topic for task in session.scorers for topic in task.topics.results}

        def published(name: str, data: bytes) -> Annotation:
            t = first + round((header_stamp(data) - origin) * job.rate / 1000)
            return Annotation(t, known[name], deserialise(known[name].type, data))

        _replay_with(session, (published(name, data) for name, data in stored.messages(stored.types)))


def _launch_arguments(job: Job, session: Session) -> dict[str, object]:
    arguments = {
        "source": session.recording.path.absolute(),
        "bag_topic": job.reading.topic,
        "rate": job.rate,
        "loop": False,
        "params_file": job.params_file,
        "use_sim_time": False,
    }
    if job.reading.time_unit:
        arguments["time_unit"] = job.reading.time_unit
    if job.reading.size or session.recording.extent:  # The bridge does not look for a size in the labels.
        arguments["size"] = session.recording.size
    for task in TASKS:
        arguments |= {task.node: task in session.scorers, f"{task.node}_model": job.settings.of(task).model}
    return arguments


def _replay_with(session: Session, results: Iterator[Annotation]) -> None:
    result = next(results, None)
    for sample in session.recording.read():
        session.sample(sample)
        while result and isinstance(sample, Events) and result.t < sample.t[-1]:
            session.message(result)
            result = next(results, None)
    for left in filter(None, chain([result], results)):
        session.message(left)
