"""Scores described sessions, and explains each score."""
