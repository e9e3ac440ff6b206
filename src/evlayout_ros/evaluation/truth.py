"""True layouts, from the files beside a recording or from a bag's messages."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from evlayout_ros.evaluation.label_files import Index, labels_beside, since_first_event
from evlayout_ros.output.messages import wireframe_from
from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS, Wireframe
from evstream.evaluation.scorer import WHOLE
from evstream.events import Size
from evstream.recordings import Recording
from evstream.samples import Annotation

_indexes: dict[Path, Index] = {}  # One JSON file may label thousands of recordings.


@dataclass(frozen=True)
class TrueLayout:
    t: int  # WHOLE for the recording's end.
    wireframe: Wireframe
    line_ids: np.ndarray | None = None
    walls: dict[int, float] = field(default_factory=dict)  # Metres, by the id of the floor line.
    conditions: dict[str, float] = field(default_factory=dict)
    has_junctions: bool = True
    unknown_kinds: tuple[str, ...] = ()  # Of the lines and junctions that were left out.


def filed_size(recording: Path) -> Size | None:
    return next((own.size for own in labels_beside(recording, _indexes) or ()), None)


def filed_layouts(recording: Recording) -> list[TrueLayout] | None:
    if (labels := labels_beside(recording.path, _indexes)) is None:
        return None
    first = recording.first_time()
    return [
        TrueLayout(
            WHOLE if own.elapsed is None else first + own.elapsed,
            own.on(recording.size),
            conditions=own.conditions,
            has_junctions=own.has_junctions,
            unknown_kinds=own.unknown,
        )
        for own in since_first_event(labels, recording)
    ]


def true_layout(truth: Annotation) -> TrueLayout:
    message = truth.message
    unknown = [own.kind for own in message.lines if own.kind not in LINE_KINDS]
    unknown += [own.kind for own in message.junctions if own.kind not in JUNCTION_KINDS]
    message.lines = [line for line in message.lines if line.kind in LINE_KINDS]
    message.junctions = [junction for junction in message.junctions if junction.kind in JUNCTION_KINDS]
    ids = np.array([line.id for line in message.lines], int)
    walls = {wall.id: wall.distance for wall in message.walls}
    return TrueLayout(
        truth.t,
        wireframe_from(message),
        ids if len(set(ids)) == len(ids) else None,
        walls,
        unknown_kinds=tuple(unknown),
    )
