"""Scores one recording. Offline runs, live runs and stored results all come through here."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from evnode.task import PerceptionTask
from evp.tasks import ReadOptions
from evstream.evaluation.scorer import Extent, Findings
from evstream.events import Events
from evstream.recordings import Recording
from evstream.samples import OTHER_SAMPLES, Annotation, Sample


@dataclass
class Outcome:
    """What concerns a task is listed by its name."""

    extent: Extent
    error: str = ""
    streams: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    assumptions: dict[str, str] = field(default_factory=dict)
    findings: dict[str, Findings] = field(default_factory=dict)
    labelled: list[str] = field(default_factory=list)
    seconds_in: dict[str, float] = field(default_factory=dict)
    latencies_ms: dict[str, array] = field(default_factory=dict)


class Session:
    def __init__(self, recording: Recording, reading: ReadOptions, models: dict[PerceptionTask, Any]) -> None:
        extent = Extent(recording.path, reading.topic, recording.size, time_unit=reading.time_unit)
        self.recording, self.outcome = recording, Outcome(extent, assumptions=recording.assumptions)
        scorers = {task: task.scorer(recording, extent, model) for task, model in models.items()}
        # Where only some tasks have labels, the others would only take time.
        labelled = {task: scorer for task, scorer in scorers.items() if scorer.has_truth}
        self.scorers = {task: own for task, own in labelled.items() if not own.is_truth_a_guess} or labelled or scorers

    def sample(self, sample: Sample) -> None:
        extent, streams = self.outcome.extent, self.outcome.streams
        if isinstance(sample, Events):
            extent.first = extent.first if streams["events"] else int(sample.t[0])
            extent.last = int(sample.t[-1])
            streams["events"] += len(sample)
        elif type(sample) in OTHER_SAMPLES and not isinstance(sample, Annotation):
            streams[OTHER_SAMPLES[type(sample)]] += 1
        for task, scorer in self.scorers.items():
            scorer.sample(sample)
            if isinstance(sample, Annotation) and sample.topic == task.topics.truth:
                scorer.truth(sample)

    def message(self, published: Annotation) -> None:
        for task, scorer in self.scorers.items():
            if published.topic in task.topics.results:
                scorer.message(published)

    def finish(self) -> Outcome:
        outcome = self.outcome
        outcome.findings = {task.name: scorer.finish() for task, scorer in self.scorers.items()}
        outcome.labelled = [task.name for task, scorer in self.scorers.items() if scorer.has_truth]
        outcome.warnings += self.recording.warnings
        outcome.warnings += [warning for own in outcome.findings.values() for warning in own.warnings]
        return outcome
