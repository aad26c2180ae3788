"""Runs an archive through the pipeline."""
