"""Runs the two kinds of gesture model on a stream. Nothing here imports torch on a CPU."""
