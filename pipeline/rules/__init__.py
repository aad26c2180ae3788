"""The rules that a security team writes itself: what they match, and what they do to alerts."""
