"""Simulated people, who make gestures and do everything else that people do."""
