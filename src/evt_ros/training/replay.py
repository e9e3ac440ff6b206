"""Keeps the latest tracks on the training device, since showing one again costs far less than simulating another."""

import torch
from torch import Tensor

_LEAST_PRIORITY, _HIGHEST_LOSS = 0.12, 0.5  # So a hard track is drawn up to five times as often as an easy one.


class ReplayStore:
    """A ring of windows, in which tracks lie end to end. A sequence begins with a track and runs on into the next."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._written = capacity, 0
        self._windows: dict[str, Tensor] = {}
        self._priorities = torch.zeros(0)  # Zero but where a track begins.

    def add(self, windows: dict[str, Tensor], firsts: Tensor) -> Tensor:
        """`firsts` are the indices at which tracks begin. Returns where those now lie."""
        if not self._windows:
            self._windows = {name: own.new_empty(self._capacity, *own.shape[1:]) for name, own in windows.items()}
            self._priorities = torch.zeros(self._capacity, device=firsts.device)
        count = len(next(iter(windows.values())))
        places = torch.arange(self._written, self._written + count, device=firsts.device) % self._capacity
        for name, own in windows.items():
            self._windows[name].index_copy_(0, places, own)
        self._priorities.index_fill_(0, places, 0).index_fill_(0, places[firsts], _LEAST_PRIORITY + _HIGHEST_LOSS)
        self._written += count
        return places[firsts]

    def drawn(self, count: int) -> Tensor:
        """Where `count` random tracks begin."""
        totals = self._priorities[: self._written].cumsum(0, dtype=torch.float64)
        chosen = torch.rand(count, dtype=totals.dtype, device=totals.device) * totals[-1]
        return torch.searchsorted(totals, chosen, right=True).clamp_(max=len(totals) - 1)

    def sequences(self, firsts: Tensor, length: int) -> dict[str, Tensor]:
        """Each (sequence, window, ...). `is_first_track` marks the windows before another track begins."""
        places = (firsts[:, None] + torch.arange(length, device=firsts.device)) % min(self._written, self._capacity)
        is_first_track = (self._priorities[places] > 0).cumsum(1) == 1
        return {name: own[places] for name, own in self._windows.items()} | {"is_first_track": is_first_track}

    def rate(self, firsts: Tensor, losses: Tensor) -> None:
        self._priorities[firsts] = _LEAST_PRIORITY + losses.float().nan_to_num().clamp(0, _HIGHEST_LOSS)
