"""The state that lasts from one batch to the next."""
