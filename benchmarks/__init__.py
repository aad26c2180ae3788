"""Timings and detection figures, each beside its alternative."""
