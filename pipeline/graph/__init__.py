"""The Beam graph and its steps."""
