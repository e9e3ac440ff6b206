"""Streaming decoders for event encodings, and the EVT3 encoder."""
