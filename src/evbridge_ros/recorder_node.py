"""Records the sensors and the results. The bag stays readable if the process is killed."""

from collections.abc import Callable
from functools import partial

from evbridge_ros.parameters import RecorderParameters
from evbridge_ros.publishing import QUEUE_DEPTHS
from evnode.managed_node import ManagedNode
from evstream.errors import InputError
from evstream.health import ERROR, Health
from evstream.messages import topics
from evstream.messages.common import Topic
from evstream.recordings.bag_writer import BagWriter
from evstream.resources import user_path

_FLUSH_SECONDS = 0.25


class RecorderNode(ManagedNode[RecorderParameters]):
    def __init__(self) -> None:
        super().__init__("recorder", RecorderParameters)
        self._messages, self._problem = 0, ""

    def prepare(self) -> None:
        if not self.settings.bag:
            raise InputError("set the parameter bag to the folder to write")
        self._results = self.settings.results()
        self._bag = BagWriter(user_path(self.settings.bag))
        self.undo_prepare.callback(self._guarded, self._bag.close)

    def start(self) -> None:
        # The bridge starts once the events have their listeners, so those are subscribed to last.
        for topic in (*self._results, topics.TF_STATIC, topics.TF, topics.DIAGNOSTICS, *reversed(QUEUE_DEPTHS)):
            self._record(topic)
        self.every(_FLUSH_SECONDS, partial(self._guarded, self._bag.flush))

    def _record(self, topic: Topic) -> None:
        def store(data: bytes, waited: int) -> None:
            self._messages += 1
            stored = link.topic._replace(name=link.name)
            self._guarded(partial(self._bag.write, stored, data, self.get_clock().now().nanoseconds - waited))

        link = self.listen(topic, store, 30 if topic == topics.RGB_IMAGE else 500)

    def _guarded(self, write: Callable[[], None]) -> None:
        if not self._problem:
            try:
                write()
            except OSError as error:
                self._problem = f"recording has stopped: {error.strerror}"

    def describe(self, health: Health) -> None:
        health.values["messages"] = self._messages
        if self._problem:
            health.report(self._problem, ERROR)
