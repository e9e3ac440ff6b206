"""One self-contained page, with the verdict first."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evp.evaluation.session import Outcome
from evp.evaluation.summary import FIGURES, Summaries, lookup, value_of
from evstream.evaluation.charts import timeline
from evstream.evaluation.figures import sample_count
from evstream.evaluation.markup import Markup, table, tag

_MOST_TIMELINES, _MOST_ROWS = 24, 200
_MODES = {
    "offline": "The nodes' algorithms ran offline.",
    "live": "The recordings played through the nodes over ROS.",
    "stored": "The results stored in the bags were scored.",
}


def verdict(metrics: dict[str, Any], summaries: Summaries) -> tuple[str, list[str]]:
    """A headline, and what needs attention."""
    results = [summary.verdict() for summary in summaries.values() if summary.metrics]
    if not results:
        results = [
            "no ground truth, so nothing is scored",
            *filter(None, (own.verdict() for own in summaries.values())),
        ]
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


def report(metrics: dict[str, Any], outcomes: list[Outcome], summaries: Summaries) -> str:
    headline, problems = verdict(metrics, summaries)
    readable = [outcome for outcome in outcomes if not outcome.error]
    body = [
        tag("h1", headline, class_="worse" if headline.startswith("Failed") else ""),
        tag(
            "p",
            f"{len(outcomes)} recordings, {sum(outcome.extent.seconds for outcome in readable):.1f} s in all. ",
            _MODES[metrics["mode"]],
            class_="note",
        ),
        tag("ul", *(tag("li", problem) for problem in problems)),
        tag("div", *_cards(metrics), class_="cards"),
        *_timelines(readable),
        *(part for own in summaries.values() if own.metrics for part in own.section(metrics["mode"])),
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
    with_rows = [
        (outcome, [row for own in outcome.findings.values() for row in own.timeline()]) for outcome in outcomes
    ]
    long = [(outcome, rows) for outcome, rows in with_rows if rows and outcome.extent.seconds > 0.2]
    long.sort(key=lambda pair: -sum(own.mistake_count for own in pair[0].findings.values()))
    if long:
        yield tag("h2", "Timeline")
        yield tag(
            "p",
            f"{min(len(long), _MOST_TIMELINES)} of {len(long)} recordings, the worst first. Red is a mistake.",
            class_="note",
        )
    for outcome, rows in long[:_MOST_TIMELINES]:
        extent = outcome.extent
        yield tag("div", tag("small", extent.path), timeline(rows, extent.first, extent.last))


def _cost(metrics: dict[str, Any]) -> Iterator[Markup]:
    if cost := metrics["cost"]:
        common = ("ms_per_window", "flops_per_window", "parameters")
        others = sorted({name for own in cost.values() for name in own if name not in common})
        rows = (
            [
                task,
                *own["ms_per_window"].values(),
                *map(own.get, others),
                f"{own['flops_per_window'] / 1e6:.1f}",
                own["parameters"],
            ]
            for task, own in cost.items()
        )
        titles = [name.replace("_", " ") for name in others]
        yield tag("h2", "Cost")
        yield table(["task", "ms per window", "windows", *titles, "MFLOP per window", "parameters"], rows)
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
        rate = outcome.streams["events"] / max(outcome.extent.seconds, 1e-6)
        return [
            outcome.extent.path,
            outcome.extent.size,
            f"{outcome.extent.seconds:.3g}",
            f"{rate / 1e3:,.0f}k",
            others,
            "; ".join([*outcome.warnings, *(f"assumed {name}: {text}" for name, text in outcome.assumptions.items())]),
        ]

    shown = sorted(outcomes, key=lambda outcome: not outcome.warnings)[:_MOST_ROWS]
    yield tag("h2", "Health of the streams")
    yield table(["recording", "sensor", "seconds", "events/s", "also", "warnings"], map(row, shown), class_="words")
    if len(shown) < len(outcomes):
        yield tag("p", f"metrics.json lists all {len(outcomes)}.", class_="note")
