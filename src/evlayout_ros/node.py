"""The layout node."""

import os
import time
from typing import Any

from evlayout_ros.detection.detector import load_detector
from evlayout_ros.estimator import Estimate, LayoutEstimator, compile_estimator
from evlayout_ros.output.markers import MARKER_SECONDS, marker_array
from evlayout_ros.output.messages import layout_message
from evlayout_ros.output.overlay import event_overlay, rgb_overlay
from evlayout_ros.output.plan_frame import ORIGIN, origin_transform
from evlayout_ros.output.plan_messages import PLAN_SECONDS, PlanChanges
from evlayout_ros.output.topics import LAYOUT_IMAGE, MARKERS, PLAN, WIREFRAME
from evlayout_ros.parameters import LayoutParameters
from evnode.perception_node import PerceptionNode
from evnode.scheduling import POLL_SECONDS
from evstream.events import Size
from evstream.messages import topics
from evstream.messages.common import nanoseconds
from evstream.messages.images import bgr_of, decompressed
from evstream.messages.sensors import calibration_from, frame_from
from evstream.samples import Device, Frame

_INFO_STALE_SECONDS = 1.0
_NICENESS = 3  # A detection keeps a core for 15 ms. Packets and gestures should not wait for it.
_OVERLAY_SECONDS = 0.025
_UNWATCHED_MARKER_SECONDS = 0.25
_REPEAT_ORIGIN_SECONDS = 1.0


class LayoutNode(PerceptionNode[LayoutParameters, LayoutEstimator]):
    def __init__(self) -> None:
        super().__init__("layout", LayoutParameters)
        self._latest_estimator: LayoutEstimator | None = None
        self._origin = f"{self.get_namespace()}/{ORIGIN}".lstrip("/")
        os.nice(_NICENESS)

    def prepare(self) -> None:
        super().prepare()
        self._detector = load_detector(self.settings.model, self.settings.device)
        compile_estimator()
        self._wireframe, self._markers = self.advertise(WIREFRAME, 100), self.advertise(MARKERS)
        self._image = self.advertise(LAYOUT_IMAGE, 2)
        self._plan, self._tf = self.advertise(PLAN), self.advertise(topics.TF, 100)
        self._plan_changes = PlanChanges(must_withdraw=self.respawn_state.get("has planned", False))

    def start(self) -> None:
        self._latest: tuple[Estimate, int] | None = None
        self._is_marked = False
        self._frame_stamp = 0
        self._info_at = self._drawn_at = self._marked_at = self._placed_at = 0.0
        self._infos = self.listen_to(topics.RGB_CAMERA_INFO, self._on_rgb_info, 30)
        self._images = self.listen_to(topics.RGB_IMAGE, self._on_image, 3, self._needs_images)
        self.every(MARKER_SECONDS, self._mark)
        self.every(PLAN_SECONDS, self._publish_plan)
        super().start()

    def retune(self, settings: LayoutParameters) -> None:
        if settings.model != self.settings.model:
            self._detector = load_detector(settings.model, settings.device)
        if self.algorithm:
            self.algorithm.retune(self._detector, settings)

    def make_algorithm(self, size: Size) -> LayoutEstimator:
        estimator = LayoutEstimator(self._detector, size, self.settings, self._latest_estimator)
        if not self._latest_estimator:
            estimator.model.identities.next_id = self.respawn_state.first_id("line")
        self._latest_estimator = estimator
        return estimator

    def sleep_time(self) -> float:
        """An RGB frame may come at any time."""
        return min(super().sleep_time(), POLL_SECONDS)

    def publish(self, results: list[Estimate]) -> None:
        for estimate in results:
            assert self.algorithm
            stamp = self._frame_stamp if estimate.is_for_frame else self.stream.clock.output_stamp(estimate.t)
            self.respawn_state.reserve_ids("line", self.algorithm.model.identities.next_id)
            self._wireframe.publish(layout_message(estimate, stamp, self.frame))
            self._latest, self._is_marked = (estimate, stamp), False
            self._place_origin(estimate, stamp)
            if not estimate.is_for_frame and self._overlay_is_due():
                self.show(self._image, event_overlay(estimate, self.algorithm), stamp, self.frame)

    def _needs_images(self) -> bool:
        """Camera info gives the same stamps at a thousandth of the bytes."""
        return bool(self._image.listeners) or time.monotonic() - self._info_at > _INFO_STALE_SECONDS

    def _on_rgb_info(self, message: Any) -> None:
        self._info_at, self._frame_stamp = time.monotonic(), nanoseconds(message.header.stamp)
        self.feed_mounting(Device.RGB_CAMERA, message)
        self.feed(calibration_from(message, self.sensor_time(message, self._infos), Device.RGB_CAMERA))

    def _on_image(self, image: Any) -> None:
        t, self._frame_stamp = self.sensor_time(image, self._images), nanoseconds(image.header.stamp)
        is_raw = self._images.topic == topics.RGB_IMAGE
        # Only an overlay needs the pixels.
        frame = frame_from(image, t) if is_raw else Frame(t, Size(0, 0), image.format, 0, image.data)
        self.feed(frame)
        if self.algorithm and self._overlay_is_due():
            estimate, overlay = self.algorithm.estimate_at(t), None
            try:
                overlay = rgb_overlay(bgr_of(frame) if is_raw else decompressed(frame.data), estimate, self.algorithm)
            finally:  # The events stand in for a picture that cannot be drawn on.
                if overlay is None:
                    self.show(self._image, event_overlay(estimate, self.algorithm), self._frame_stamp, self.frame)
                else:
                    self.show(self._image, overlay, self._frame_stamp, image.header.frame_id)

    def _mark(self) -> None:
        """While nobody listens, markers are only kept fresh for a viewer that comes late."""
        is_due = self._markers.listeners or time.monotonic() - self._marked_at > _UNWATCHED_MARKER_SECONDS
        if is_due and self._latest and not self._is_marked and self._latest_estimator:
            (estimate, stamp), self._is_marked, self._marked_at = self._latest, True, time.monotonic()
            self._markers.publish(marker_array(estimate, self._latest_estimator.lens, stamp, self.frame, self._origin))

    def _publish_plan(self) -> None:
        if not self._latest:
            return
        if message := self._plan_changes.message(*self._latest, self._origin):
            if not self.respawn_state.get("has planned", False):
                self.respawn_state.put("has planned", True)
            self._plan.publish(message)
        if time.monotonic() - self._placed_at > _REPEAT_ORIGIN_SECONDS:  # For those who come after the last event.
            self._place_origin(*self._latest)

    def _place_origin(self, estimate: Estimate, stamp: int) -> None:
        """/tf is left alone unless the plan or a viewer needs the frame."""
        is_needed = (estimate.plan and not estimate.plan_frame) or self._markers.listeners
        if is_needed and (transform := origin_transform(estimate, stamp, self.frame, self._origin)):
            self._tf.publish(transform)
            self._placed_at = time.monotonic()

    def _overlay_is_due(self) -> bool:
        if not self._image.listeners or self.is_behind or time.monotonic() - self._drawn_at <= _OVERLAY_SECONDS:
            return False
        self._drawn_at = time.monotonic()
        return True
