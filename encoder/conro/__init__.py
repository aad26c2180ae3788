"""The ConRo encoder and its two stages of training."""
