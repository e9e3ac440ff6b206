"""Gestures as messages and pictures."""
