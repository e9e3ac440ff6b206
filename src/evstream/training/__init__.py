"""The trainer and the exporter that every task shares."""
