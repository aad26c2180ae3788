"""Cuts events into sessions."""
