"""Recordings of every kind, streamed in bounded memory."""

from evstream.recordings.formats import is_recording, is_recording_name, open_recording
from evstream.recordings.recording import Recording

__all__ = ["Recording", "is_recording", "is_recording_name", "open_recording"]
