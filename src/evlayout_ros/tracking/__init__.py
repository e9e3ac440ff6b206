"""Lines and junctions over time."""
