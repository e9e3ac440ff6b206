"""Logs each of a node's problems as it arises."""

import re
from collections.abc import Callable

_QUIET_SECONDS = 5.0


class ProblemLog:
    """One that lasts, comes and goes, or changes only in its figures is logged once."""

    def __init__(self, log: Callable[[str], object]) -> None:
        self._log = log
        self._seen_at: dict[str, float] = {}

    def note(self, problems: list[str], now: float) -> None:
        self._seen_at = {kind: then for kind, then in self._seen_at.items() if now - then < _QUIET_SECONDS}
        kinds = [re.sub(r"(?<![\w/])[-+]?[\d.]+", "", problem) for problem in problems]
        for kind, problem in zip(kinds, problems, strict=True):
            if kind not in self._seen_at:
                self._log(problem)
        self._seen_at |= dict.fromkeys(kinds, now)
