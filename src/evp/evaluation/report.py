"""One self-contained page, with the verdict first."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from evlayout_ros.evaluation.average_precision import LINE_THRESHOLDS
from evlayout_ros.wireframe import JUNCTION_KINDS, LINE_KINDS
from evp.evaluation import charts
from evp.evaluation.markup import Markup, table, tag
from evp.evaluation.session import Outcome
from evp.evaluation.summary import FIGURES, Totals, lookup, value_of
from evp.evaluation.worst_cases import worst_gestures, worst_layouts
from evt_ros.labels import NONE

_MOST_TIMELINES, _MOST_ROWS = 24, 200
_MODES = {
    "offline": "The nodes' algorithms ran offline.",
    "live": "The recordings played through the nodes over ROS.",
    "stored": "The results stored in the bags were scored.",
}


def sample_count(entry: dict[str, Any]) -> str:
    if "hours" in entry:
        return f"{entry['count']} in {entry['hours'] * 60:.3g} min"
    if "line_seconds" in entry:
        return f"{entry['count']} in {entry['line_seconds']:g} s of lines in view"
    return f"{entry['count']} of {entry['of']}" if "count" in entry else f"from {entry['of']}"


def verdict(metrics: dict[str, Any]) -> tuple[str, list[str]]:
    """A headline, and what needs attention."""
    results = []
    if gestures := metrics["gestures"]:
        right, false = gestures["clips_right"], gestures["false_per_hour"]["count"]
        results.append(
            f"{right['count']} of {right['of']} gesture labels right, with {false} false, wrong or repeated starts"
        )
    if layout := metrics["layout"]:
        results.append(f"{layout['recall']['count']} of {layout['recall']['of']} lines found")
    if not results:
        found = sum(len(own.get("gestures", ())) for own in metrics["recordings"])
        results.append(f"no ground truth, so nothing is scored; {found} gestures were detected")
    failed = [own for own in metrics["requirements"] if not own["met"]]
    problems = [
        f"Not met: {own['requirement']} (it is {'not measured' if own['value'] is None else own['value']})"
        for own in failed
    ]
    problems += [f"Unreadable: {own['error']}" for own in metrics["recordings"] if "error" in own]
    problems += [
        f"The model does not know the label '{label}' (in {count} recordings), so it cannot be found"
        for label, count in metrics["unknown_labels"].items()
    ]
    problems += [
        f"Worse than the baseline: {FIGURES[name].title}, from {own['before']} to {own['now']}"
        for name, own in metrics["baseline"].items()
        if own["verdict"] == "worse"
    ]
    problems += metrics["notes"]
    status = "Failed: " if failed or metrics["unreadable"] else "Passed: " if metrics["requirements"] else ""
    headline = status + "; ".join(results)
    return headline[0].upper() + headline[1:], problems


def report(metrics: dict[str, Any], outcomes: list[Outcome], totals: Totals, topic: str) -> str:
    headline, problems = verdict(metrics)
    readable = [outcome for outcome in outcomes if not outcome.error]
    body = [
        tag("h1", headline, class_="worse" if headline.startswith("Failed") else ""),
        tag(
            "p",
            f"{len(outcomes)} recordings, {sum(outcome.seconds for outcome in readable):.1f} s in all. ",
            _MODES[metrics["mode"]],
            class_="note",
        ),
        tag("ul", *(tag("li", problem) for problem in problems)),
        tag("div", *_cards(metrics), class_="cards"),
        *_timelines(readable),
        *(_gestures(metrics["gestures"], totals, readable, topic) if totals.gestures else ()),
        *(_layout(metrics, totals, readable, topic) if totals.layout else ()),
        *_cost(metrics),
        *_streams(readable),
    ]
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width"),
        tag("title", headline),
        tag("style", Markup(Path(__file__).with_name("report.css").read_text())),
    )
    return "<!doctype html>" + tag("html", head, tag("body", *body), lang="en")


def _cards(metrics: dict[str, Any]) -> Iterator[Markup]:
    for name, figure in FIGURES.items():
        if (value := value_of(metrics, name)) is not None:
            change = metrics["baseline"].get(name)
            compared = change and tag(
                "small", f"{change['verdict']}: was {change['before']:g}", class_=change["verdict"]
            )
            yield tag(
                "div",
                tag("b", f"{value:g}"),
                f" {figure.unit}",
                tag("div", figure.title),
                tag("small", sample_count(lookup(metrics, name))),
                compared,
                class_="card",
            )


def _timelines(outcomes: list[Outcome]) -> Iterator[Markup]:
    long = [
        outcome
        for outcome in outcomes
        if outcome.seconds > 0.2 and (outcome.intervals is not None or outcome.detections or outcome.line_counts)
    ]
    if long:
        yield tag("h2", "Timeline")
        yield tag(
            "p",
            f"{min(len(long), _MOST_TIMELINES)} of {len(long)} recordings, the worst first. Red is a mistake.",
            class_="note",
        )
    for outcome in sorted(long, key=lambda outcome: -len(outcome.mistakes))[:_MOST_TIMELINES]:
        yield tag("div", tag("small", outcome.path), charts.timeline(outcome))


def _gestures(metrics: dict[str, Any], totals: Totals, outcomes: list[Outcome], topic: str) -> Iterator[Markup]:
    assert totals.gestures
    confusion = metrics["confusion"]
    columns = [*sorted({*confusion, *(found for row in confusion.values() for found in row)} - {NONE}), NONE]

    def cell(truth: str, found: str) -> Markup:
        count, colour = confusion[truth].get(found, 0), "28,124,74" if truth == found else "192,57,43"
        return tag(
            "td",
            count or "",
            style=f"background:rgba({colour},{0.6 * (count / sum(confusion[truth].values())) ** 0.6:.2f})",
        )

    yield tag("h2", "Gestures")
    yield tag("h3", "The truth, against the first gesture that started")
    rows = (
        [truth, *(cell(truth, found) for found in columns), sample_count(metrics["per_label"][truth])]
        for truth in confusion
    )
    yield table(["truth", *columns, "clip accuracy"], rows, class_="confusion")
    hits = np.cumsum([hit for _, hit in sorted(totals.gestures.ranked, reverse=True)])
    yield tag("h3", "What a higher threshold would trade")
    yield charts.precision_recall(
        f"{len(hits)} starts, by score", hits / max(metrics["recall"]["of"], 1), hits / np.arange(1, len(hits) + 1)
    )
    if cases := list(worst_gestures(outcomes, topic)):
        yield from (tag("h3", "Worst cases"), tag("div", *cases, class_="gallery"))


def _layout(metrics: dict[str, Any], totals: Totals, outcomes: list[Outcome], topic: str) -> Iterator[Markup]:
    assert totals.layout
    layout = metrics["layout"]
    yield tag("h2", "Layout")
    scope = (
        "all candidates"
        if metrics["mode"] == "offline"
        else "only the lines that were published, so it is lower than offline"
    )
    yield tag("p", f"Average precision is taken at 64x64, over {scope}.", class_="note")
    for name, kinds in (("sAP", LINE_KINDS), ("jAP", JUNCTION_KINDS)):
        if rows := [[kind, *layout["per_kind"][kind].values()] for kind in kinds if layout["per_kind"][kind]["of"]]:
            yield table(
                [
                    "kind",
                    *(f"{name} {threshold}" for threshold in list(layout["per_kind"][kinds[0]])[:-1]),
                    "true ones",
                ],
                rows,
            )
    rankings = {kind: totals.layout.overall.rankings[kind, LINE_THRESHOLDS[1]] for kind in LINE_KINDS}
    yield tag("h3", f"Precision against recall, at the threshold of {LINE_THRESHOLDS[1]}")
    yield tag(
        "div",
        *(
            charts.precision_recall(f"{kind} ({own.truths})", *own.curve())
            for kind, own in rankings.items()
            if own.truths
        ),
        class_="gallery",
    )
    for name, title in (
        ("angular_velocity", "angular velocity"),
        ("lux", "illuminance"),
        ("window_ms", "window length"),
    ):
        if slices := layout["slices"][name]:
            yield tag("h3", f"By {title}")
            yield table(
                [title, "sAP", "jAP", "id switches", "windows"],
                (
                    [key, own["sAP"]["value"], own["jAP"]["value"], own["id_switches"], own["sAP"]["of"]]
                    for key, own in slices.items()
                ),
            )
    if cases := list(worst_layouts(outcomes, topic)):
        yield from (tag("h3", "Worst cases"), tag("div", *cases, class_="gallery"))


def _cost(metrics: dict[str, Any]) -> Iterator[Markup]:
    if cost := metrics["cost"]:
        rows = (
            [
                task,
                *own["ms_per_window"].values(),
                own.get("active_patches"),
                f"{own['flops_per_window'] / 1e6:.1f}",
                own["parameters"],
            ]
            for task, own in cost.items()
        )
        yield from (
            tag("h2", "Cost"),
            table(["task", "ms per window", "windows", "active patches", "MFLOP per window", "parameters"], rows),
        )
    if latencies := [
        [task, own["value"], own["p99"], own["of"]] for task, own in metrics["latency_ms"].items() if own["of"]
    ]:
        yield from (
            tag("h2", "Latency"),
            table(["from the stamp to the subscriber", "median ms", "99th percentile", "messages"], latencies),
        )


def _streams(outcomes: list[Outcome]) -> Iterator[Markup]:
    def row(outcome: Outcome) -> list[object]:
        others = ", ".join(f"{count} {name}" for name, count in outcome.streams.items() if name != "events" and count)
        rate = outcome.streams["events"] / max(outcome.seconds, 1e-6)
        return [
            outcome.path,
            outcome.size,
            f"{outcome.seconds:.3g}",
            f"{rate / 1e3:,.0f}k",
            others,
            "; ".join(outcome.warnings),
        ]

    shown = sorted(outcomes, key=lambda outcome: not outcome.warnings)[:_MOST_ROWS]
    yield tag("h2", "Health of the streams")
    yield table(["recording", "sensor", "seconds", "events/s", "also", "warnings"], map(row, shown), class_="words")
    if len(shown) < len(outcomes):
        yield tag("p", f"metrics.json lists all {len(outcomes)}.", class_="note")
