#!/usr/bin/env python3
"""Drives forward while someone waves, and stops at anything else, silence included."""

import contextlib
import time

import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from std_msgs.msg import String

TIMEOUT_SECONDS = 0.6  # The label comes five times a second while the gesture node has input.


class ComeWhenWaved(Node):
    def __init__(self) -> None:
        super().__init__("come_when_waved")
        self._label, self._heard_at = "none", 0.0
        self._velocity = self.create_publisher(Twist, "cmd_vel", 1)
        self.create_subscription(String, "gesture/label", self._on_label, 1)
        self.create_timer(0.1, self._drive)

    def _on_label(self, label: String) -> None:
        self._label, self._heard_at = label.data, time.monotonic()

    def _drive(self) -> None:
        command = Twist()
        if self._label.endswith("hand_wave") and time.monotonic() - self._heard_at < TIMEOUT_SECONDS:
            command.linear.x = 0.2
        self._velocity.publish(command)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(ComeWhenWaved())
