"""Fits a detector, and tests whether it is good enough to use."""
