"""Refits the model from stored sessions and verdicts."""
