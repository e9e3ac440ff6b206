"""From a window of events to candidate lines and junctions."""
