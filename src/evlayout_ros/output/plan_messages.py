"""A floor plan as our own ROS message, and back."""

from typing import Any

from evlayout_ros.estimator import Estimate
from evlayout_ros.floor_plan import Doorway, FloorPlan, PlanWall
from evlayout_ros.output.plan_frame import plan_frame
from evlayout_ros.output.plan_shapes import doorways_along
from evstream.messages.common import Fields, header, xyz

PLAN_SECONDS = 0.2  # Between two messages, at least.


class PlanChanges:
    """Gives a message only where it would say something new."""

    def __init__(self, must_withdraw: bool = False) -> None:
        """`must_withdraw` says that listeners may still hold another's plan."""
        self._sent: tuple | None = () if must_withdraw else None

    def message(self, estimate: Estimate, stamp: int, origin: str) -> Fields | None:
        state = (estimate.plan, estimate.plan_frame, estimate.degraded) if estimate.plan else None
        if state == self._sent:
            return None
        self._sent = state
        return plan_message(estimate, stamp, origin)


def plan_message(estimate: Estimate, stamp: int, origin: str) -> Fields:
    fields = {"header": header(stamp, plan_frame(estimate, origin)), "degraded": estimate.degraded}
    if not (plan := estimate.plan):
        return fields
    room = {"id": 1, "wall_ids": [wall.id for wall in plan.walls], "closed": plan.is_closed}
    return fields | {
        "ceiling_height": plan.ceiling_height,
        "walls": [
            {"id": wall.id, "start": xyz(wall.start), "end": xyz(wall.end), "uncertainty": wall.uncertainty}
            for wall in plan.walls
        ],
        "doorways": [
            {"id": own.id, "wall_id": own.wall_id, "width": own.width, "height": own.height}
            | {"centre": xyz(own.centre), "normal": xyz((-y, x))}
            for own, (x, y) in doorways_along(plan)
        ],
        "rooms": [room | {"ceiling_height": plan.ceiling_height}] if plan.walls else [],
    }


def plan_from(message: Any) -> FloorPlan:
    return FloorPlan(
        tuple(PlanWall(own.id, _xy(own.start), _xy(own.end), own.uncertainty) for own in message.walls),
        tuple(Doorway(own.id, own.wall_id, _xy(own.centre), own.width, own.height) for own in message.doorways),
        message.ceiling_height,
        {room.closed for room in message.rooms} == {True},
    )


def _xy(point: Any) -> tuple[float, float]:
    return point.x, point.y
