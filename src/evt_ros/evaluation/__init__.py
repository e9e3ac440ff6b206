"""Gesture labels, and scoring against them."""
