"""Resolves the names in logs to one name for each person and each host."""
