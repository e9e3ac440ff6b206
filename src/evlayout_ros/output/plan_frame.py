"""The frame that a plan is in, and its place in TF.

Without a robot's fixed frame, that is the origin frame. It hangs below the camera, which keeps the parent that it has.
"""

import numpy as np

from evlayout_ros.estimator import Estimate
from evstream.geometry.frames import OPTICAL_TO_LINK
from evstream.messages.common import Fields, header
from evstream.messages.sensors import transform_fields

ORIGIN = "layout_origin"


def plan_frame(estimate: Estimate, origin: str) -> str:
    return estimate.plan_frame or origin


def origin_transform(estimate: Estimate, stamp: int, frame: str, origin: str) -> Fields | None:
    """With no plan, the origin is at the camera, so that RViz still has its fixed frame. None if the camera is lost."""
    if estimate.pose is None and estimate.plan:
        return None
    pose = np.linalg.inv(OPTICAL_TO_LINK if estimate.pose is None else estimate.pose)
    return {"transforms": [{"header": header(stamp, frame)} | transform_fields(origin, pose)]}
