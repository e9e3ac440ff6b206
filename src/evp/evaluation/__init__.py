"""Scores recordings against their labels, and reports."""
