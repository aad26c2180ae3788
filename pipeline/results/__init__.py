"""Scores sessions, and stores, publishes and expires the results. None of it needs Beam."""
