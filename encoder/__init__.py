"""The detector: ConRo, its training, its scores and their reasons."""
