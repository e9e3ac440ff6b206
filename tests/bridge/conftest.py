import time

import pytest


class RecordingSink:
    """Keeps what a source delivers."""

    def __init__(self):
        self.sizes, self.sent, self.skips = [], [], 0

    def begin(self, size):
        self.sizes.append(size)

    def skip(self):
        self.skips += 1

    def send(self, reading, stamp):
        self.sent.append((reading, stamp))

    def now(self):
        return time.time_ns()

    def of(self, kind):
        return [reading for reading, _ in list(self.sent) if isinstance(reading, kind)]


@pytest.fixture
def sink():
    return RecordingSink()


@pytest.fixture
def start():
    workers = []

    def started(worker):
        workers.append(worker)
        worker.start()
        return worker

    yield started
    for worker in workers:
        worker.stop()
