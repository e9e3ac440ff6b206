"""Shows how a training run goes: as a bar on a terminal, and as a line every 15 seconds."""

import time
from collections import defaultdict

from tqdm import tqdm

_REPORT_SECONDS = 15


class ProgressLog:
    def __init__(self, is_silent: bool) -> None:
        self._is_silent = is_silent
        self._bar = tqdm(total=1, disable=is_silent or None, leave=False, bar_format="{l_bar}{bar}| {remaining} left")
        self._losses: dict[str, list[float]] = defaultdict(list)
        self._data_seconds = self._step_seconds = 0.0
        self._steps, self._reported_at = 0, time.monotonic()

    def add(self, losses: dict[str, float], data_seconds: float, step_seconds: float, progress: float) -> None:
        for name, loss in losses.items():
            self._losses[name].append(loss)
        self._data_seconds, self._step_seconds = self._data_seconds + data_seconds, self._step_seconds + step_seconds
        self._steps += 1
        self._bar.update(progress - self._bar.n)

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._reported_at > _REPORT_SECONDS

    def report(self, progress: float, step: int, seconds: float, skipped: int) -> None:
        """Means since the last report. `data` is the time for which a step waited for its batch."""
        if self._steps and not self._is_silent:
            data, own = (1000 * total / self._steps for total in (self._data_seconds, self._step_seconds))
            means = "  ".join(f"{name} {sum(values) / len(values):.3f}" for name, values in self._losses.items())
            with tqdm.external_write_mode():
                print(
                    f"{progress:4.0%}  step {step}  {seconds / 60:.1f} min  {means}  "
                    f"data {data:.0f} ms  step {own:.0f} ms  skipped {skipped}",
                    flush=True,
                )
        self._losses.clear()
        self._data_seconds = self._step_seconds = 0.0
        self._steps, self._reported_at = 0, time.monotonic()

    def close(self) -> None:
        self._bar.close()
