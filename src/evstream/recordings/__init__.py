"""Recordings of every kind, streamed in bounded memory."""

from evstream.recordings.formats import find_recordings, holds_events, is_recording, is_recording_name, open_recording
from evstream.recordings.recording import Recording

__all__ = ["Recording", "find_recordings", "holds_events", "is_recording", "is_recording_name", "open_recording"]
