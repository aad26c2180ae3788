"""The stored sessions, and the ways to look them up."""
