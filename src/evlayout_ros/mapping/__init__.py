"""The room in metres."""
