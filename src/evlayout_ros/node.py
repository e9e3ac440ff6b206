"""The layout node."""

import os
import time
from dataclasses import replace
from typing import Any

from cv_bridge import CvBridgeError

from evlayout_ros.detection.detector import load_detector
from evlayout_ros.estimator import Estimate, LayoutEstimator, compile_estimator
from evlayout_ros.output.markers import marker_array
from evlayout_ros.output.messages import layout_message
from evlayout_ros.output.overlay import draw_on_rgb, draw_wireframe, is_useless, mark_degraded
from evlayout_ros.parameters import LayoutParameters
from evnode.managed_node import POLL_SECONDS
from evnode.perception_node import PerceptionNode
from evstream.events import Events, Size
from evstream.geometry.frames import TransformTree
from evstream.messages import topics
from evstream.messages.common import nanoseconds
from evstream.messages.sensors import calibration_from, frame_from
from evstream.picture import event_picture
from evstream.samples import Calibration, Mounting

_INFO_STALE_SECONDS = 1.0
_NICENESS = 3  # A detection keeps a core for 15 ms. Packets and gestures should not wait for it.
_OVERLAY_SECONDS = 0.025
_UNWATCHED_MARKER_SECONDS = 0.25


class LayoutNode(PerceptionNode[LayoutParameters, LayoutEstimator]):
    def __init__(self) -> None:
        super().__init__("layout", LayoutParameters)
        self._next_id, self._detections, self._skipped = 1, 0, 0
        os.nice(_NICENESS)

    def prepare(self) -> None:
        super().prepare()
        self._detector = load_detector(self.settings.model, self.settings.device)
        compile_estimator()
        self._wireframe, self._markers = self.outlet(topics.WIREFRAME, 100), self.outlet(topics.MARKERS)
        self._image = self.outlet(topics.LAYOUT_IMAGE, 2)

    def start(self) -> None:
        self._tree, self._frames = TransformTree(), dict[bool, str]()
        self._calibration: Calibration | None = None
        self._unmarked: tuple[Estimate, int] | None = None
        self._frame_stamp = 0
        self._info_at = self._drawn_at = 0.0
        self.listen_to(topics.TF_STATIC, self._on_transforms, 100)
        self.listen_to(topics.EVENT_CAMERA_INFO, self._on_event_camera_info, 1)
        self.listen_to(topics.RGB_CAMERA_INFO, self._on_rgb_info, 30)
        self.listen_to(topics.RGB_IMAGE, self._on_image, 3, self._needs_images)
        self.every(_UNWATCHED_MARKER_SECONDS, self._mark)
        super().start()

    def retune(self, settings: LayoutParameters) -> None:
        if settings.model != self.settings.model:
            self._detector = load_detector(settings.model, settings.device)
        if self.algorithm:
            self.algorithm.detector, self.algorithm.settings = self._detector, settings

    def make_algorithm(self, size: Size) -> LayoutEstimator:
        estimator = LayoutEstimator(self._detector, size, self.settings, self._next_id)
        estimator.count_on_from(self._detections, self._skipped)
        estimator.has_every_event = False
        self._frames.clear()
        if self._calibration:
            estimator.take(self._calibration)
        return estimator

    def on_events(self, events: Events) -> None:
        assert self.algorithm
        self.algorithm.skip_detections = self.is_behind
        super().on_events(events)

    def patience(self) -> float:
        """An RGB frame may come at any time."""
        return min(super().patience(), POLL_SECONDS)

    def on_imu(self, message: Any) -> None:
        self._mount(False, message.header.frame_id)
        super().on_imu(message)

    def _on_transforms(self, message: Any) -> None:
        self._tree.add(message)
        self._frames.clear()

    def _mount(self, of_rgb: bool, frame: str) -> None:
        if self.algorithm and self._frames.get(of_rgb) != frame:
            self._frames[of_rgb] = frame
            if (pose := self._tree.pose(frame, self.frame)) is not None:
                self.algorithm.take(Mounting(0, of_rgb, pose))

    def _on_event_camera_info(self, message: Any) -> None:
        self._calibration = calibration_from(message, 0, of_rgb=False)
        if self.algorithm:
            self.algorithm.take(self._calibration)

    def _needs_images(self) -> bool:
        """Camera info gives the same stamps at a thousandth of the bytes."""
        return bool(self._image.listeners) or time.monotonic() - self._info_at > _INFO_STALE_SECONDS

    def _on_rgb_info(self, message: Any) -> None:
        self._info_at, self._frame_stamp = time.monotonic(), nanoseconds(message.header.stamp)
        self._mount(True, message.header.frame_id)
        self.feed(calibration_from(message, self.sensor_time(message), of_rgb=True))

    def _on_image(self, image: Any) -> None:
        t, self._frame_stamp = self.sensor_time(image), nanoseconds(image.header.stamp)
        self.feed(frame_from(image, t))
        if self.algorithm and self._overlay_is_due():
            estimate = self.algorithm.estimate_at(t)
            try:
                picture = self.cv_bridge.imgmsg_to_cv2(replace(image, data=image.data.copy()), "bgr8")
            except (CvBridgeError, RuntimeError, TypeError, ValueError):
                picture = None
            if (
                picture is None
                or is_useless(picture, self.algorithm.conditioner.lux)
                or not draw_on_rgb(picture, estimate, self.algorithm)
            ):
                self._show_events(estimate, self._frame_stamp)
            else:
                mark_degraded(picture, estimate)
                self.show(self._image, picture, self._frame_stamp, image.header.frame_id)

    def publish(self, results: list[Estimate]) -> None:
        for estimate in results:
            assert self.algorithm
            self._next_id = self.algorithm.tracker.next_id
            self._detections, self._skipped = self.algorithm.detections, self.algorithm.skipped
            stamp = self._frame_stamp if estimate.is_for_frame else self.stream.clock.output_stamp(estimate.t)
            self._wireframe.publish(layout_message(estimate, stamp, self.frame))
            self._unmarked = estimate, stamp
            if self._markers.listeners:
                self._mark()
            if not estimate.is_for_frame and self._overlay_is_due():
                self._show_events(estimate, stamp)

    def _mark(self) -> None:
        """While nobody listens, markers are only kept fresh for a viewer that comes late."""
        if self._unmarked and self.algorithm:
            (estimate, stamp), self._unmarked = self._unmarked, None
            self._markers.publish(marker_array(estimate, self.algorithm.tracker.lens, stamp, self.frame))

    def _overlay_is_due(self) -> bool:
        is_due = (
            bool(self._image.listeners) and not self.is_behind and time.monotonic() - self._drawn_at > _OVERLAY_SECONDS
        )
        if is_due:
            self._drawn_at = time.monotonic()
        return is_due

    def _show_events(self, estimate: Estimate, stamp: int) -> None:
        assert self.algorithm
        picture = event_picture(self.algorithm.window, estimate.size)
        draw_wireframe(picture, estimate.tracked.wireframe, estimate.size)
        mark_degraded(picture, estimate)
        self.show(self._image, picture, stamp, self.frame)
