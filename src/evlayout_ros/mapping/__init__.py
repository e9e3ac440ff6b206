"""From the network's maps over time to walls, openings and a floor plan."""
