"""Simulated rooms: their geometry, their pictures, their labels and their events."""
