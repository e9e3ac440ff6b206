"""Training layout models."""
