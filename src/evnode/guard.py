"""Stands between a node and all that reaches it, so that nothing a peer sends can end the node."""

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evstream.errors import InputError, one_line
from evstream.health import ERROR, WARN, Health


def fault_text(error: Exception) -> str:
    """One line. An error that is not the user's says where it arose, for a bug report."""
    if isinstance(error, InputError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    text = one_line(error).partition(", at /")[0]  # rcl adds a place in its own source.
    return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {text}"


class Guard:
    """`recover` is called after an error other than `InputError`, which may have left the node's state half changed."""

    def __init__(self, recover: Callable[[], None]) -> None:
        self._recover = recover
        self._skipped = self._unexpected = 0
        self._recent: dict[str, tuple[str, int]] = {}

    def call(self, what: str, callback: Callable[..., object], *arguments: Any) -> None:
        """For a message or a timer. A fault is counted, and told in the next diagnostics."""
        try:
            callback(*arguments)
        except InputError as error:
            self._skipped += 1
            self._recent[what] = f"skipping {what}: {error}", WARN
        except Exception as error:
            self._unexpected += 1
            self._recent[what] = f"starting afresh after {what}: {fault_text(error)}", ERROR
            try:
                self._recover()
            except Exception as second:
                self._recent["recovery"] = f"cannot start afresh: {fault_text(second)}", ERROR

    def refusal(self, callback: Callable[..., object], *arguments: Any) -> str:
        """For a request, whose sender hears of a fault. Returns why it failed, or empty text."""
        try:
            callback(*arguments)
        except Exception as error:
            return fault_text(error)
        return ""

    def describe(self, health: Health) -> None:
        health.values |= {"messages skipped": self._skipped, "unexpected errors": self._unexpected}
        for problem, level in self._recent.values():
            health.report(problem, level)
        self._recent.clear()
