"""Model files, and running their graphs. Nothing here imports torch on a CPU."""
