"""Sees to it that every gesture whose start was published also gets its end."""

from typing import Protocol

from evnode.launch_folder import RespawnState
from evstream.messages.common import Fields, header
from evt_ros.output.messages import ENDED, STARTED


class Publisher(Protocol):
    @property
    def listeners(self) -> int: ...

    def publish(self, fields: Fields) -> None: ...


class OpenGestures:
    """Those that an earlier process left open count as abandoned."""

    def __init__(self, state: RespawnState) -> None:
        self._state = state
        self._listeners, abandoned = state.get("open gestures", (0, []))
        self._abandoned: list[Fields] = abandoned
        self._open: list[Fields] = []

    def publish(self, gesture: Fields, publisher: Publisher) -> None:
        """Saved before a start and after an end, so that a crash in between costs at most a spare end."""
        if gesture["state"] == STARTED:
            self._open.append(gesture)
            self._save(publisher)
            publisher.publish(gesture)
        else:
            publisher.publish(gesture)
            self._open = [own for own in self._open if own["id"] != gesture["id"]]
            self._save(publisher)

    def abandon(self) -> None:
        self._abandoned, self._open = self._abandoned + self._open, []

    def end_abandoned(self, publisher: Publisher, stamp: int, may_wait: bool) -> bool:
        """Once as many listen as did before, or there is no more time to wait for them. True if any was ended."""
        if not self._abandoned or (may_wait and publisher.listeners < self._listeners):
            return False
        for gesture in self._abandoned:
            publisher.publish(gesture | {"header": header(stamp, gesture["header"]["frame_id"]), "state": ENDED})
        self._abandoned = []
        self._save(publisher)
        return True

    def _save(self, publisher: Publisher) -> None:
        self._listeners = max(publisher.listeners, self._listeners if self._abandoned else 0)
        self._state.put("open gestures", (self._listeners, self._abandoned + self._open))
