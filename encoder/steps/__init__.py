"""The default encoder: ConRo over what a session touched, and how usual each of those things is."""
