"""Parameter files, and starting and following a launch."""
