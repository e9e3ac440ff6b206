"""Training gesture models."""
