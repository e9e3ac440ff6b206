"""A layout as messages, markers and pictures."""
