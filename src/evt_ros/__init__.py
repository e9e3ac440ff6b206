"""Gestures after the Event Transformer: tokens, network, recogniser, simulated people and node."""
