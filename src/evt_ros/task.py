"""Gestures, as the tools see them."""

from evnode.task import PerceptionTask, TaskTopics
from evt_ros.evaluation.scorer import GestureScorer
from evt_ros.evaluation.summary import GestureSummary
from evt_ros.model import SHIPPED_MODEL, TASK, load_model
from evt_ros.output.narration import GestureNarrator
from evt_ros.output.results import GestureOutput
from evt_ros.output.topics import (
    GESTURE_EVENTS,
    GESTURE_IMAGE,
    GESTURE_LABEL,
    GESTURE_PEOPLE,
    GESTURE_SCORES,
    TRUE_GESTURES,
)
from evt_ros.parameters import GestureParameters
from evt_ros.recogniser import Recogniser

GESTURES = PerceptionTask(
    name=TASK,
    node="gesture",
    parameters=GestureParameters,
    topics=TaskTopics(
        results=(GESTURE_SCORES, GESTURE_EVENTS),
        views=(GESTURE_LABEL, GESTURE_PEOPLE),
        overlay=GESTURE_IMAGE,
        truth=TRUE_GESTURES,
    ),
    shipped_model=SHIPPED_MODEL,
    load_model=load_model,
    algorithm=Recogniser,
    output=GestureOutput,
    narrator=GestureNarrator,
    scorer=GestureScorer,
    summary=GestureSummary,
)
