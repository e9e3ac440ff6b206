"""Layout labels in files: LabelMe, Ev-Layout's JSON, and plain lists of lines."""

import itertools
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from evlayout_ros.wireframe import ENDPOINT, INTERSECTION, LINE_KINDS, Wireframe
from evstream.errors import InputError
from evstream.evaluation.label_clock import label_origin
from evstream.events import Size
from evstream.json_files import read_json
from evstream.recordings import Recording
from evstream.recordings.recording import error_context
from evstream.tables import Table, heading, microseconds

TIMES_TABLE = "times.csv"
_SAME_POINT = 0.008  # Of the picture's width: clicks this close mean one junction.
_EV_LAYOUT_JUNCTIONS = {1: ENDPOINT, 2: INTERSECTION}
_MOST_LINES = 500  # In a picture. Every end is compared with every line.
_FARTHEST_PIXEL = 1e6
_INDEX_KEYS = re.compile(rb'"edges_positive"|"from"\s*:\s*\[')


@dataclass(frozen=True)
class LabelledLayout:
    wireframe: Wireframe
    size: Size | None  # That of the labelled picture, if it is not known to be the sensor's.
    elapsed: int | None = None  # Microseconds since the first event; None for the recording's end.
    conditions: dict[str, float] = field(default_factory=dict)
    unknown: tuple[str, ...] = ()  # Labels that name no kind of ours.
    has_junctions: bool = True

    def on(self, sensor: Size) -> Wireframe:
        size = self.size or sensor
        return self.wireframe.scaled(sensor.width / size.width, sensor.height / size.height)


def read_index(path: Path) -> dict[str, LabelledLayout]:
    """The labels in a JSON file, by the stem of the file that each is for. Other JSON gives none."""
    with error_context(path):
        match read_json(path):
            case {"shapes": list()} as record:
                return {path.stem: _labelme(record)}
            case [{"edges_positive": _}, *_] as records:
                return {Path(record["filename"]).name.split(".")[0]: _ev_layout(record) for record in records}
            case dict() as lists if lists and all(
                isinstance(own, list) and all(isinstance(line, dict) and "from" in line for line in own)
                for own in lists.values()
            ):
                return {Path(name).stem: _plain_lines(own) for name, own in lists.items()}
    return {}


def read_timed_folder(folder: Path) -> list[LabelledLayout]:
    """LabelMe files, with a table that gives each one's time since the first event."""
    if not (folder / TIMES_TABLE).exists():
        raise InputError(f"{folder} needs a {TIMES_TABLE} with the columns file and time")
    table, labels = (
        Table(folder / TIMES_TABLE, {"file": "file(name)?|image|name|frame", "time": "t|time(stamp)?"}),
        [],
    )
    for where, row in table.rows():
        path = folder / (Path(row["file"]).stem + ".json")
        if not (found := read_index(path) if path.exists() else {}):
            raise InputError(f"{where}: there is no LabelMe file {path.name}")
        labels.append(
            replace(found[path.stem], elapsed=microseconds(row["time"], heading(table.headings["time"])[1], where))
        )
    return sorted(labels, key=lambda label: label.elapsed or 0)


def _kind(label: str) -> int | None:
    """'Wall-door' is a door: every line is on a wall."""
    return next((index for index in reversed(range(len(LINE_KINDS))) if LINE_KINDS[index] in label.lower()), None)


def _size(width: float, height: float) -> Size:
    if not min(float(width), float(height)) >= 1:
        raise InputError(f"it gives a picture the size {width}x{height}")
    return Size(int(width), int(height))


def _refuse_too_many(lines: int) -> None:
    if lines > _MOST_LINES:
        raise InputError(f"it gives a picture {lines} lines, and the limit is {_MOST_LINES}")


def _points(values: Any) -> np.ndarray:
    points = np.array(values, float).reshape(-1, 2)
    if not (np.abs(points) < _FARTHEST_PIXEL).all():
        raise InputError("a point is not a finite number, or lies far outside the picture")
    return points


def _wireframe(lines: list[Any], kinds: list[int], junctions: np.ndarray, junction_kinds: Any) -> Wireframe:
    _refuse_too_many(max(len(kinds), len(junctions) // 2))
    return Wireframe(
        _points(lines).reshape(len(kinds), 2, 2),
        np.array(kinds, int),
        np.ones(len(kinds)),
        _points(junctions),
        np.array(junction_kinds, int),
        np.ones(len(junctions)),
    )


def _plain_lines(entries: list[dict[str, Any]]) -> LabelledLayout:
    known = [(entry, kind) for entry in entries if (kind := _kind(entry["kind"])) is not None]
    wireframe = _wireframe(
        [(entry["from"], entry["to"]) for entry, _ in known], [kind for _, kind in known], np.empty((0, 2)), []
    )
    return LabelledLayout(
        wireframe,
        None,
        unknown=tuple(entry["kind"] for entry in entries if _kind(entry["kind"]) is None),
        has_junctions=False,
    )


def _labelme(record: dict[str, Any]) -> LabelledLayout:
    """Junctions follow from the lines: an end that another line touches is an intersection."""
    size, kinds, unknown = _size(record["imageWidth"], record["imageHeight"]), [], []
    lines: list[Any] = []
    for shape in record["shapes"]:
        points, form = shape["points"], (shape.get("shape_type") or "polygon").strip().lower()
        if form == "point":
            continue
        if (kind := _kind(shape["label"])) is None or form not in ("line", "linestrip", "polygon"):
            unknown.append(shape["label"] if kind is None else f"{shape['label']} ({form})")
            continue
        path = [*points, points[0]] if form == "polygon" and len(points) > 2 else points
        lines += itertools.pairwise(path)
        kinds += [kind] * (len(path) - 1)
    _refuse_too_many(len(kinds) + len(unknown))
    ends = _points(lines)
    starts, steps = ends[::2], ends[1::2] - ends[::2]
    shares = (((ends[:, None] - starts) * steps).sum(2) / ((steps**2).sum(1) + 1e-9)).clip(0, 1)
    touched = (
        np.linalg.norm(ends[:, None] - starts - shares[..., None] * steps, axis=2) < _SAME_POINT * size.width
    ).sum(1)
    is_first = ~np.tril(np.linalg.norm(ends[:, None] - ends, axis=2) < _SAME_POINT * size.width, -1).any(1)
    return LabelledLayout(
        _wireframe(lines, kinds, ends[is_first], np.where(touched > 1, INTERSECTION, ENDPOINT)[is_first]),
        size,
        unknown=tuple(unknown),
    )


def _ev_layout(record: dict[str, Any]) -> LabelledLayout:
    points, semantics = np.array(record["junctions"], float).reshape(-1, 2), record["junctions_semantic"]
    edges = list(zip(record["edges_positive"], record["edges_semantic"], strict=True))
    known = [(points[list(pair)], kind - 1) for pair, kind in edges if 1 <= kind <= len(LINE_KINDS)]
    valid = [index for index, kind in enumerate(semantics) if kind in _EV_LAYOUT_JUNCTIONS]
    wireframe = _wireframe(
        [line for line, _ in known],
        [kind for _, kind in known],
        points[valid],
        [_EV_LAYOUT_JUNCTIONS[semantics[index]] for index in valid],
    )
    unknown = tuple(f"edge class {kind}" for _, kind in edges if not 0 <= kind <= len(LINE_KINDS))
    return LabelledLayout(
        wireframe, _size(record["width"], record["height"]), conditions=record.get("conditions", {}), unknown=unknown
    )


def ev_layout_record(name: str, wireframe: Wireframe, size: Size, conditions: dict[str, float]) -> dict[str, Any]:
    """`conditions` is our addition to the format."""
    codes = {kind: code for code, kind in _EV_LAYOUT_JUNCTIONS.items()}
    return size._asdict() | {
        "filename": name,
        "junctions": wireframe.junctions.tolist(),
        "junctions_semantic": [codes[kind] for kind in wireframe.junction_kinds],
        "edges_positive": wireframe.end_junctions().tolist(),
        "edges_semantic": (wireframe.line_kinds + 1).tolist(),
        "edges_negative": [],
        "conditions": conditions,
    }


Index = dict[str, LabelledLayout | InputError]


def labels_beside(recording: Path, indexes: dict[Path, Index]) -> list[LabelledLayout] | None:
    """A recording's labels, from a folder of timed files or any JSON file beside it. `indexes` is a cache."""
    for folder in (recording / "labeled_img", recording.with_name(f"{recording.stem}_labels")):
        if folder.is_dir() and any(folder.glob("[!.]*.json")):
            return read_timed_folder(folder)
    if recording.parent not in indexes:
        indexes[recording.parent] = _folder_index(recording.parent)
    if isinstance(label := indexes[recording.parent].get(recording.stem), InputError):
        raise label
    return [label] if label else None


def _folder_index(folder: Path) -> Index:
    """A broken file concerns only the recording of its name, unless it may hold the labels of any."""
    index: Index = {}
    for file in sorted(filter(Path.is_file, folder.glob("[!.]*.json"))):
        try:
            index |= read_index(file)
        except InputError as error:
            with file.open("rb") as opened:
                if _INDEX_KEYS.search(opened.read(1 << 20)):
                    raise
            index.setdefault(file.stem, error)
    return index


def since_first_event(labels: list[LabelledLayout], recording: Recording) -> list[LabelledLayout]:
    """Whichever clock their table used."""
    if not (spans := [(own.elapsed, own.elapsed) for own in labels if own.elapsed is not None]):
        return labels
    shift = label_origin(spans, recording) - recording.first_time()
    return [own if own.elapsed is None else replace(own, elapsed=own.elapsed + shift) for own in labels]
