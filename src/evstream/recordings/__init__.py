"""Recordings of every kind, streamed in bounded memory."""

from evstream.recordings.formats import is_recording, open_recording
from evstream.recordings.recording import Recording

__all__ = ["Recording", "is_recording", "open_recording"]
