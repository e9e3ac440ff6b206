"""The simulated sensor and its noise."""
