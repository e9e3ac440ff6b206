"""Frames, lenses, and what an IMU says about the camera."""
