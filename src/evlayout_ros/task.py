"""The layout, as the tools see it."""

from evlayout_ros.detection.detector import SHIPPED_MODEL, TASK, load_detector
from evlayout_ros.estimator import LayoutEstimator
from evlayout_ros.evaluation.scorer import LayoutScorer
from evlayout_ros.evaluation.summary import LayoutSummary
from evlayout_ros.output.narration import LayoutNarrator
from evlayout_ros.output.results import LayoutOutput
from evlayout_ros.output.topics import LAYOUT_IMAGE, MARKERS, PLAN, TRUE_LAYOUT, WIREFRAME
from evlayout_ros.parameters import LayoutParameters
from evnode.task import PerceptionTask, TaskTopics

LAYOUT = PerceptionTask(
    name=TASK,
    node="layout",
    parameters=LayoutParameters,
    topics=TaskTopics(results=(WIREFRAME,), views=(PLAN, MARKERS), overlay=LAYOUT_IMAGE, truth=TRUE_LAYOUT),
    shipped_model=SHIPPED_MODEL,
    load_model=load_detector,
    algorithm=LayoutEstimator,
    output=LayoutOutput,
    narrator=LayoutNarrator,
    scorer=LayoutScorer,
    summary=LayoutSummary,
    longest_step_us=20_000,  # Overlays and scores ask the estimator, which must not have run far ahead.
    skip_counters=("detections skipped",),
)
