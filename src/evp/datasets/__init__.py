"""Simulated recordings with their ground truth."""
