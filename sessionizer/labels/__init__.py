"""Reads labels, and finds the sessions that they apply to."""
