"""The command line: offline runs, the demo, evaluation and training."""
