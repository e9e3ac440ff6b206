"""Pictures of the worst mistakes."""

import base64
from collections.abc import Iterator

import cv2
import numpy as np

from evlayout_ros.output.overlay import draw_wireframe
from evp.evaluation.layout_scores import WORST_CASES
from evp.evaluation.markup import Markup, tag
from evp.evaluation.session import Outcome
from evstream.events import Events
from evstream.picture import caption, event_picture
from evstream.recordings import open_recording

_GESTURE_US, _LAYOUT_US = 120_000, 30_000
_MOST_EVENTS = 150_000
_SEVERITY = ("false", "wrong", "missed", "repeated")


def _picture(outcome: Outcome, topic: str, t: int, length: int) -> np.ndarray:
    kept = Events.allocate()
    for events in open_recording(outcome.path, topic).events():
        if events.t[-1] >= t - length:
            kept = Events.join([kept, events.where((events.t >= t - length) & (events.t <= t))])[-_MOST_EVENTS:]
        if events.t[-1] > t:
            break
    return event_picture(kept, outcome.size)


def _figure(picture: np.ndarray, outcome: Outcome, t: int, text: str, kind: str) -> Markup:
    source = (
        "data:image/jpeg;base64,"
        + base64.b64encode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]).decode()
    )
    place = tag("small", f"{outcome.path} at {(t - outcome.first) / 1e6:.3f} s")
    return tag("figure", tag("img", src=source, alt=text), tag("figcaption", tag("b", text), place), class_=kind)


def worst_gestures(outcomes: list[Outcome], topic: str) -> Iterator[Markup]:
    """A robot is hurt most by a sure gesture that nobody made."""
    mistakes = [(mistake, outcome) for outcome in outcomes for mistake in outcome.mistakes]
    for mistake, outcome in sorted(mistakes, key=lambda pair: (_SEVERITY.index(pair[0].kind), -pair[0].score))[
        :WORST_CASES
    ]:
        text = (
            f"{mistake.truth} was missed"
            if mistake.kind == "missed"
            else f"{mistake.found} ({mistake.score:.2f}) where the truth is {mistake.truth}"
        )
        text = f"{mistake.truth} started twice" if mistake.kind == "repeated" else text
        yield _figure(_picture(outcome, topic, mistake.t, _GESTURE_US), outcome, mistake.t, text, "single")


def worst_layouts(outcomes: list[Outcome], topic: str) -> Iterator[Markup]:
    layouts = [(bad, outcome) for outcome in outcomes for bad in outcome.bad_layouts]
    for bad, outcome in sorted(layouts, key=lambda pair: -pair[0].errors)[:WORST_CASES]:
        events = _picture(outcome, topic, bad.t, _LAYOUT_US)
        panels = [events.copy(), events]
        for panel, wireframe, name in zip(panels, (bad.truth, bad.found), ("truth", "found"), strict=True):
            draw_wireframe(panel, wireframe, outcome.size)
            caption(panel, name)
        yield _figure(
            np.hstack(panels),
            outcome,
            bad.t,
            f"{bad.errors} lines missed or false, with {len(bad.truth.lines)} true ones",
            "pair",
        )
