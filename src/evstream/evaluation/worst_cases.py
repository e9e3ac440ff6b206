"""Pictures of the worst mistakes."""

import base64

import cv2
import numpy as np

from evstream.evaluation.markup import Markup, tag
from evstream.evaluation.scorer import Extent
from evstream.events import Events
from evstream.picture import event_picture
from evstream.recordings import open_recording

WORST_CASES = 6
_MOST_EVENTS = 150_000


def picture_at(extent: Extent, t: int, length: int) -> np.ndarray:
    """Of the events in the `length` microseconds up to `t`."""
    kept = Events.allocate()
    for events in open_recording(
        extent.path, extent.event_topic, time_unit=extent.time_unit, size=extent.size
    ).events():
        if events.t[-1] >= t - length:
            kept = Events.join([kept, events.where((events.t >= t - length) & (events.t <= t))])[-_MOST_EVENTS:]
        if events.t[-1] > t:
            break
    return event_picture(kept, extent.size)


def case(picture: np.ndarray, extent: Extent, t: int, text: str, kind: str) -> Markup:
    source = (
        "data:image/jpeg;base64,"
        + base64.b64encode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]).decode()
    )
    place = tag("small", f"{extent.path} at {(t - extent.first) / 1e6:.3f} s")
    return tag("figure", tag("img", src=source, alt=text), tag("figcaption", tag("b", text), place), class_=kind)


def gallery(cases: list[Markup]) -> list[Markup]:
    return [tag("h3", "Worst cases"), tag("div", *cases, class_="gallery")] if cases else []
